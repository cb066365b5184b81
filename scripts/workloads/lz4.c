#include "sample.h"
#include <lz4.h>
#include <lz4frame.h>

int main(void) {
  fill_sample();
  for (int speed = 1; speed <= 16; speed *= 2) {
    int size = LZ4_compress_fast(sample, packed, SAMPLE_SIZE, sizeof packed, speed);
    LZ4_decompress_safe(packed, unpacked, size, SAMPLE_SIZE);
    report("block", speed, size);
  }
  LZ4F_dctx *context;
  LZ4F_createDecompressionContext(&context, LZ4F_VERSION);
  for (int level = 0; level <= 12; level += 2) {
    LZ4F_preferences_t preferences = {.compressionLevel = level, .frameInfo.contentChecksumFlag = 1};
    size_t size = LZ4F_compressFrame(packed, sizeof packed, sample, SAMPLE_SIZE, &preferences);
    size_t restored = SAMPLE_SIZE;
    LZ4F_decompress(context, unpacked, &restored, packed, &size, NULL);
    report("frame", level, size);
  }
}
