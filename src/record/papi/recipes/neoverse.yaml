format: roofline-events/1
name: Arm Neoverse V1 to V3, N2 and N3, and Azure Cobalt 100
cpus: ["0x41-0xd40", "0x41-0xd49", "0x41-0xd4f", "0x41-0xd83", "0x41-0xd84", "0x41-0xd8e", "0x6d-0xd49"]
pmus: [arm_v1, arm_n2, arm_v2, arm_v3, arm_n3]
relative: arm_n1
events:
# These count speculated operations too.
- {name: "FP_FIXED_OPS_SPEC", raw: 0x80c1, counts: flops}
- {name: "FP_SCALE_OPS_SPEC", raw: 0x80c0, counts: flops, per_128_bits: true}
- {name: "LD_SPEC", raw: 0x70, counts: loads}
- {name: "ST_SPEC", raw: 0x71, counts: stores}
- {name: "L1D_CACHE_REFILL", raw: 0x3, counts: L2_read}
- {name: "L1D_CACHE_WB", raw: 0x15, counts: L2_written}
- {name: "L2D_CACHE_REFILL", raw: 0x17, counts: L3_read}
- {name: "L2D_CACHE_WB", raw: 0x18, counts: L3_written}
- {name: "LL_CACHE_MISS_RD", raw: 0x37, counts: DRAM_read}
