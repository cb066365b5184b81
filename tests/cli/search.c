// Ordinary code with loops, branches, calls and a jump table, for the back end's search to work on.
int printf(const char *, ...);

struct stream {
  unsigned char window[600];
  unsigned bits, count, position, limit, errors, flags;
};

int sign(int i) {
  int n = ((unsigned)-i) >> 31;
  return n | (i >> 31);
}

__attribute__((noinline)) void put(struct stream *s, unsigned value, unsigned length) {
  s->bits |= value << s->count;
  for (s->count += length; s->count >= 8; s->count -= 8, s->bits >>= 8) {
    if (s->position >= s->limit) {
      s->errors++;
      s->position = 0;
    }
    s->window[s->position++] = s->bits;
  }
}

__attribute__((noinline)) unsigned checksum(const unsigned char *bytes, unsigned length) {
  unsigned low = 1, high = 0;
  for (unsigned i = 0; i < length; i++) {
    low += bytes[i];
    if (low >= 65521) low -= 65521;
    high += low;
    if (high >= 65521) high -= 65521;
  }
  return high << 16 | low;
}

__attribute__((noinline)) int encode(struct stream *s, unsigned token, unsigned k) {
  if (s->limit == 0) return 0;
  switch (token & 7) {
  case 0: put(s, token >> 3 & 15, 4); break;
  case 1: put(s, ~(-1u << k) & k, 7); s->flags |= 0x10400; break;
  case 2: s->flags ^= token * 40503u; break;
  case 3: put(s, sign(token - 900) + 1, 2); put(s, s->flags & 63, 6); break;
  case 4: if (s->errors > k) return -1; s->limit -= s->limit > 300; break;
  case 5: put(s, token / 10 % 10, 4); put(s, token % 10, 4); break;
  default: s->flags += checksum(s->window + k, 9) & 0x10400;
  }
  return s->position + s->count;
}

__attribute__((noinline)) float filter(const unsigned char *samples, unsigned length) {
  float level = 0, slope = 1;
  for (unsigned i = 0; i < length; i++) {
    float error = samples[i] - level;
    level = error * 0.25f + slope;
    slope = level > 40 ? slope * 0.5f - error : error / 3 + level * level / 64;
  }
  return level;
}

int main(void) {
  static struct stream s = {.limit = 600};
  unsigned sum = 0;
  for (unsigned i = 0; i < 5000; i++) sum = sum * 31 + encode(&s, i * i >> 2, i % 13);
  printf("%u %u %u %a", sum, s.flags, checksum(s.window, 600), filter(s.window, 9));
}
