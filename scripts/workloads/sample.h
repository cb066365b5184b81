// Data that compresses like text, and a checksum, for the compression workloads.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLE_SIZE = 1 << 19 };

static char sample[SAMPLE_SIZE], packed[2 * SAMPLE_SIZE], unpacked[SAMPLE_SIZE];

static void fill_sample(void) {
  uint32_t state = 1;
  for (int at = 0; at < SAMPLE_SIZE;) {
    state = state * 1664525 + 1013904223;
    int length = 3 + (state >> 28), distance = 1 + (state >> 8) % 5000;
    for (int repeats = distance < at && state >> 27 & 1; length-- && at < SAMPLE_SIZE; at++)
      sample[at] = repeats ? sample[at - distance] : 'a' + (state >> length) % 16;
  }
}

// Prints what one round trip gave, and fails unless it was lossless.
static void report(const char *what, int level, size_t size) {
  uint32_t hash = 0;
  for (size_t at = 0; at < size; at++)
    hash = hash * 31 + (unsigned char)packed[at];
  printf("%s %d: %zu bytes, %08x\n", what, level, size, hash);
  if (memcmp(sample, unpacked, SAMPLE_SIZE))
    exit(1);
  memset(unpacked, 0, SAMPLE_SIZE);
}
