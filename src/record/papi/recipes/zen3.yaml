format: roofline-events/1
name: AMD Zen 3
cpus: ["AuthenticAMD-25-[02-5]?"]
pmus: [amd64_fam19h_zen3]
relative: amd64_fam19h_zen3
events:
- {name: "RETIRED_SSE_AVX_FLOPS:ADD_SUB_FLOPS:MULT_FLOPS:DIV_FLOPS:MAC_FLOPS", raw: 0xf03, counts: flops}
- {name: "LS_DISPATCH:LD_DISPATCH:LD_ST_DISPATCH", raw: 0x529, counts: loads}
- {name: "LS_DISPATCH:STORE_DISPATCH:LD_ST_DISPATCH", raw: 0x629, counts: stores}
- {name: "REQUESTS_TO_L2_GROUP1:RD_BLK_L:RD_BLK_X:LS_RD_BLK_C_S", raw: 0xe060, counts: L2_read}
- {name: "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C", raw: 0x864, counts: L3_read}
- {name: "L2_PREFETCH_HIT_L3:L2_HW_PREFETCHER:L1_HW_PREFETCHER", raw: 0xff71, counts: L3_read}
- {name: "L2_PREFETCH_MISS_L3:L2_HW_PREFETCHER:L1_HW_PREFETCHER", raw: 0xff72, counts: L3_read}
- {name: "L2_PREFETCH_MISS_L3:L2_HW_PREFETCHER:L1_HW_PREFETCHER", raw: 0xff72, counts: DRAM_read}
- {name: "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:MEM_IO_LCL:MEM_IO_RMT", raw: 0x4844, counts: DRAM_read}
