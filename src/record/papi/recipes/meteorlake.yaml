format: roofline-events/1
name: Intel Meteor Lake and Arrow Lake-U, performance cores
cpus: ["GenuineIntel-6-AA", "GenuineIntel-6-AC", "GenuineIntel-6-B5"]
pmus: []
relative: spr
events:
# An FMA raises these twice by itself. They are said to ignore masks and to include min and max.
- {name: "FP_ARITH_INST_RETIRED:SCALAR_DOUBLE", raw: 0x1c7, counts: flops, weight: 1, precision: fp64, isa: scalar}
- {name: "FP_ARITH_INST_RETIRED:SCALAR_SINGLE", raw: 0x2c7, counts: flops, weight: 1, precision: fp32, isa: scalar}
- {name: "FP_ARITH_INST_RETIRED:128B_PACKED_DOUBLE", raw: 0x4c7, counts: flops, weight: 2, precision: fp64, isa: sse}
- {name: "FP_ARITH_INST_RETIRED:128B_PACKED_SINGLE", raw: 0x8c7, counts: flops, weight: 4, precision: fp32, isa: sse}
- {name: "FP_ARITH_INST_RETIRED:256B_PACKED_DOUBLE", raw: 0x10c7, counts: flops, weight: 4, precision: fp64, isa: avx2}
- {name: "FP_ARITH_INST_RETIRED:256B_PACKED_SINGLE", raw: 0x20c7, counts: flops, weight: 8, precision: fp32, isa: avx2}
- {name: "MEM_INST_RETIRED:ALL_LOADS", raw: 0x81d0, counts: loads}
- {name: "MEM_INST_RETIRED:ALL_STORES", raw: 0x82d0, counts: stores}
- {name: "L1D:REPLACEMENT", raw: 0x151, counts: L2_read}
- {name: "L2_LINES_IN:ALL", raw: 0x1f25, counts: L3_read}
- {name: "L2_LINES_OUT:NON_SILENT", raw: 0x226, counts: L3_written}
- {name: "LONGEST_LAT_CACHE:MISS", raw: 0x412e, counts: DRAM_read}
# The weights are those of vpdpbusd.
- {name: "INT_VEC_RETIRED:VNNI_128", raw: 0x10e7, counts: flops, weight: 32, precision: int8, isa: sse}
- {name: "INT_VEC_RETIRED:VNNI_256", raw: 0x20e7, counts: flops, weight: 64, precision: int8, isa: avx2}
