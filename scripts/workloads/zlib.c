#include "sample.h"
#include <zlib.h>

int main(void) {
  fill_sample();
  for (int level = 0; level <= 9; level++) {
    uLongf size = sizeof packed, restored = sizeof unpacked;
    compress2((Bytef *)packed, &size, (Bytef *)sample, SAMPLE_SIZE, level);
    uncompress((Bytef *)unpacked, &restored, (Bytef *)packed, size);
    report("deflate", level, size);
    printf("%lx %lx\n", crc32(0, (Bytef *)packed, size), adler32(1, (Bytef *)packed, size));
  }
}
