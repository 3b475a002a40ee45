format: roofline-events/1
name: Intel Cooper Lake Xeon
cpus: ["GenuineIntel-6-55-1[01]"]
pmus: []
relative: clx
events:
# An FMA raises these twice by itself. They are said to ignore masks and to include min and max.
- {name: "FP_ARITH_INST_RETIRED:SCALAR_DOUBLE", raw: 0x1c7, counts: flops, weight: 1, precision: fp64, isa: scalar}
- {name: "FP_ARITH_INST_RETIRED:SCALAR_SINGLE", raw: 0x2c7, counts: flops, weight: 1, precision: fp32, isa: scalar}
- {name: "FP_ARITH_INST_RETIRED:128B_PACKED_DOUBLE", raw: 0x4c7, counts: flops, weight: 2, precision: fp64, isa: sse}
- {name: "FP_ARITH_INST_RETIRED:128B_PACKED_SINGLE", raw: 0x8c7, counts: flops, weight: 4, precision: fp32, isa: sse}
- {name: "FP_ARITH_INST_RETIRED:256B_PACKED_DOUBLE", raw: 0x10c7, counts: flops, weight: 4, precision: fp64, isa: avx2}
- {name: "FP_ARITH_INST_RETIRED:256B_PACKED_SINGLE", raw: 0x20c7, counts: flops, weight: 8, precision: fp32, isa: avx2}
- {name: "FP_ARITH_INST_RETIRED:512B_PACKED_DOUBLE", raw: 0x40c7, counts: flops, weight: 8, precision: fp64, isa: avx512}
- {name: "FP_ARITH_INST_RETIRED:512B_PACKED_SINGLE", raw: 0x80c7, counts: flops, weight: 16, precision: fp32, isa: avx512}
- {name: "MEM_INST_RETIRED:ALL_LOADS", raw: 0x81d0, counts: loads}
- {name: "MEM_INST_RETIRED:ALL_STORES", raw: 0x82d0, counts: stores}
- {name: "L1D:REPLACEMENT", raw: 0x151, counts: L2_read}
- {name: "L2_LINES_IN:ALL", raw: 0x1ff1, counts: L3_read}
- {name: "L2_TRANS:L2_WB", raw: 0x40f0, counts: L3_written}
# Data reads, ownership requests and their prefetches that miss L3, wherever the line comes from.
# libpfm's L3_MISS is the local socket alone, and it has a name for only one of three remote bits.
- {name: "OFFCORE_RESPONSE_0:ANY_DATA:ANY_RFO:L3_MISS_LOCAL:L3_MISS_REMOTE_HOP1_DRAM", raw: 0x1b7, counts: DRAM_read, extra_register: true,
   replace_extra: {from: 0x3f940005b3, to: 0x3fbc0005b3}}
- {name: "FP_ARITH_INST_RETIRED2:128BIT_PACKED_BF16", raw: 0x20cf, counts: flops, weight: 16, precision: bf16, isa: sse}
- {name: "FP_ARITH_INST_RETIRED2:256BIT_PACKED_BF16", raw: 0x40cf, counts: flops, weight: 32, precision: bf16, isa: avx2}
- {name: "FP_ARITH_INST_RETIRED2:512BIT_PACKED_BF16", raw: 0x80cf, counts: flops, weight: 64, precision: bf16, isa: avx512}
