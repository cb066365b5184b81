#include <sqlite3.h>
#include <stdio.h>

static const char script[] =
    "create table t(id integer primary key, k integer, r real, s text);"
    "with recursive n(i, x) as (select 1, 1 union all select i + 1, x * 48271 % 2147483647 from n where i < 15000)"
    "  insert into t select i, x % 2000 - 1000, x / 7.0, printf('%x-%d', x, i % 97) from n;"
    "create index by_k on t(k, s);"
    "update t set s = upper(s) || k where id % 3 = 0;"
    "delete from t where k between -50 and 50;"
    "select k / 100, count(*), sum(id), round(avg(r), 2), min(s), max(length(s)) from t group by 1;"
    "select count(*), sum(a.id & b.id), sum(a.k << b.id % 40) from t a join t b on a.k = b.k + 1;"
    "select id, s, rank() over (order by k), sum(k) over (order by id rows 5 preceding) from t order by s limit 20;"
    "select count(*), total(instr(s, 'a')) from t where s like '%1_a%' or s glob '*[B-D]7*';"
    "select json_group_array(json_object('d', date(id * 86400, 'unixepoch'), 'h', hex(s))) from t where id < 9;"
    "begin; delete from t where id % 2; rollback; vacuum; pragma integrity_check;";

static int print_row(void *unused, int count, char **values, char **names) {
  for (int at = 0; at < count; at++)
    printf("%s%c", values[at] ? values[at] : "null", at + 1 < count ? '|' : '\n');
  return 0;
}

int main(void) {
  sqlite3 *database;
  char *error;
  sqlite3_open(":memory:", &database);
  if (sqlite3_exec(database, script, print_row, NULL, &error))
    return puts(error), 1;
}
