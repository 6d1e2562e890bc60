#include "kernels/arrays/checksum.h"

#include "core/numbers.h"
#include "support/fixture.h"
#include "support/variants.h"

/* The expected values are libxxhash's. */
static void every_variant_gives_xxh3(void** state) {
  (void)state;
  static const struct {
    size_t size;
    uint64_t checksum;
  } cases[] = {
      {0, UINT64_C(0x2D06800538D394C2)},    {56, UINT64_C(0xED85A6AECA891B1F)},   {240, UINT64_C(0x8746DC6AD8BE28B3)},
      {4096, UINT64_C(0xD2261DE59764101B)}, {4999, UINT64_C(0x6505F468D1692E32)},
  };
  uint8_t bytes[5000];
  for (size_t i = 0; i < sizeof bytes; i++) {
    bytes[i] = (uint8_t)(i * 7 + i / 256);
  }
  for (size_t i = 0; i < XGR_COUNT_OF(cases); i++) {
    XGR_FOR_EACH_VARIANT(cpu) {
      assert_int_equal(xgr_checksum_kernels_for(*cpu)->of(bytes + 1, cases[i].size), cases[i].checksum);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_variant_gives_xxh3)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
