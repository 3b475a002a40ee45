format: roofline-events/1
name: AMD Zen 5
cpus: ["AuthenticAMD-26-[0-467]?"]
pmus: [amd64_fam1ah_zen5]
relative: amd64_fam19h_zen3
events:
# With no type selected, this may include bf16. The check finds out.
- {name: "RETIRED_SSE_AVX_FLOPS:ADD_SUB_FLOPS:MULT_FLOPS:DIV_FLOPS:MAC_FLOPS", raw: 0xf03, counts: flops}
- {name: "LS_DISPATCH:LD_DISPATCH:LD_ST_DISPATCH", raw: 0x529, counts: loads}
- {name: "LS_DISPATCH:STORE_DISPATCH:LD_ST_DISPATCH", raw: 0x629, counts: stores}
- {name: "REQUESTS_TO_L2_GROUP1:RD_BLK_L:RD_BLK_X:LS_RD_BLK_C_S", raw: 0xe060, counts: L2_read}
- {name: "L2_FILL_RESPONSE_SRC:LOCAL_CCX:NEAR_CACHE:DRAM_IO_NEAR:FAR_CACHE:DRAM_IO_FAR:ALT_MEM", raw: 0x10000de65, counts: L3_read}
- {name: "L2_FILL_RESPONSE_SRC:DRAM_IO_NEAR:DRAM_IO_FAR", raw: 0x100004865, counts: DRAM_read}
