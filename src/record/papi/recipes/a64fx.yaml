format: roofline-events/1
name: Fujitsu A64FX
cpus: ["0x46-0x001"]
pmus: [arm_a64fx]
relative: arm_a64fx
events:
# These count speculated operations too.
- {name: "FP_FIXED_OPS_SPEC", raw: 0x80c1, counts: flops}
- {name: "FP_SCALE_OPS_SPEC", raw: 0x80c0, counts: flops, per_128_bits: true}
- {name: "LD_SPEC", raw: 0x70, counts: loads}
- {name: "ST_SPEC", raw: 0x71, counts: stores}
- {name: "L1D_CACHE_REFILL", raw: 0x3, counts: L2_read, weight: 256}
- {name: "L1D_CACHE_WB", raw: 0x15, counts: L2_written, weight: 256}
- {name: "L2D_CACHE_REFILL", raw: 0x17, counts: DRAM_read, weight: 256}
# A line that a prefetch and a demand both ask for is fetched once, but counted as two refills.
- {name: "L2D_SWAP_DM", raw: 0x325, counts: DRAM_read, weight: -256}
- {name: "L2D_CACHE_MIBMCH_PRF", raw: 0x326, counts: DRAM_read, weight: -256}
- {name: "L2D_CACHE_WB", raw: 0x18, counts: DRAM_written, weight: 256}
