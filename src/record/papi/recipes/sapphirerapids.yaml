format: roofline-events/1
name: Intel Sapphire, Emerald and Granite Rapids
cpus: ["GenuineIntel-6-8F", "GenuineIntel-6-CF", "GenuineIntel-6-AD", "GenuineIntel-6-AE"]
pmus: [spr, emr, gnr]
relative: spr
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
- {name: "L2_LINES_IN:ALL", raw: 0x1f25, counts: L3_read}
- {name: "L2_LINES_OUT:NON_SILENT", raw: 0x226, counts: L3_written}
- {name: "OCR:READS_TO_CORE_DRAM", raw: 0x12a, counts: DRAM_read, extra_register: true}
- {name: "OCR:WRITE_ESTIMATE_MEMORY", raw: 0x12a, counts: DRAM_written, extra_register: true}
- {name: "FP_ARITH_INST_RETIRED2:SCALAR_HALF", raw: 0x1cf, counts: flops, weight: 1, precision: fp16, isa: scalar}
- {name: "FP_ARITH_INST_RETIRED2:128B_PACKED_HALF", raw: 0x4cf, counts: flops, weight: 8, precision: fp16, isa: sse}
- {name: "FP_ARITH_INST_RETIRED2:256B_PACKED_HALF", raw: 0x8cf, counts: flops, weight: 16, precision: fp16, isa: avx2}
- {name: "FP_ARITH_INST_RETIRED2:512B_PACKED_HALF", raw: 0x10cf, counts: flops, weight: 32, precision: fp16, isa: avx512}
# The weights are those of vpdpbusd. No event is listed for its 512-bit form.
- {name: "INT_VEC_RETIRED:VNNI_128", raw: 0x10e7, counts: flops, weight: 32, precision: int8, isa: sse}
- {name: "INT_VEC_RETIRED:VNNI_256", raw: 0x20e7, counts: flops, weight: 64, precision: int8, isa: avx2}
# No event counts bf16 operations, and the one for AMX counts only busy cycles.
