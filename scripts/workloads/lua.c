#include <lauxlib.h>
#include <lualib.h>

static const char script[] =
    "math.randomseed(1)\n"
    "local numbers, words, hash = {}, {}, 0\n"
    "for i = 1, 30000 do numbers[i] = math.random(-1e9 // 1, 1e9 // 1) end\n"
    "table.sort(numbers, function(a, b) return a % 1000 < b % 1000 or a % 1000 == b % 1000 and a < b end)\n"
    "for i, n in ipairs(numbers) do\n"
    "  hash = (hash * 31 + n // 7 ~ n << i % 70 ~ n >> 3) & 0xffffffffffff\n"
    "  words[i] = string.format('%x:%5.2f:%s', n, n / 3, utf8.char(32 + i % 5000))\n"
    "end\n"
    "local text, count = table.concat(words, ' '):gsub('(%a)(%d+)', '%2%1')\n"
    "print(hash, #text, count, utf8.len(text), string.unpack('<i3>I5', text:upper():reverse()))\n"
    "local function tree(depth) return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)} end\n"
    "local function walk(t) coroutine.yield(#t) for _, child in ipairs(t) do walk(child) end end\n"
    "local nodes = 0\n"
    "for size in coroutine.wrap(function() walk(tree(14)) end) do nodes = nodes + size end\n"
    "local sum = 0\n"
    "for i = 1, 2000 do sum = sum + load(string.dump(load('local x = ... return x * ' .. i .. ' - 1')))(i) end\n"
    "print(nodes, sum, pcall(function() return 1 // 0 end))\n";

int main(void) {
  lua_State *lua = luaL_newstate();
  luaL_openlibs(lua);
  if (luaL_dostring(lua, script))
    return puts(lua_tostring(lua, -1)), 1;
}
