//! Functions in the shapes that hurt e-graphs. Each unit of a shape holds one planted fold.

use std::fmt::Write;

pub struct Shape {
    pub name: &'static str,
    /// Instructions in one unit.
    unit: usize,
    body: fn(usize) -> String,
}

pub const SHAPES: [Shape; 11] = [
    Shape { name: "chain", unit: 4, body: |units| chain(units, "i32") },
    Shape { name: "wide", unit: 4, body: |units| chain(units, "i1024") },
    Shape { name: "vector", unit: 4, body: |units| chain(units, "<64 x i32>") },
    Shape { name: "diamonds", unit: 5, body: diamonds },
    Shape { name: "selects", unit: 4, body: selects },
    Shape { name: "guards", unit: 5, body: guards },
    Shape { name: "switch", unit: 4, body: switch },
    Shape { name: "counters", unit: 5, body: counters },
    Shape { name: "stores", unit: 4, body: stores },
    Shape { name: "loops", unit: 5, body: loops },
    Shape { name: "nest", unit: 100, body: nest },
];

impl Shape {
    /// A module of about `instructions` instructions, and the number of folds in it. A fold is found
    /// when no `%planted` value is left.
    pub fn module(&self, instructions: usize) -> (String, usize) {
        let units = instructions / self.unit;
        (format!("target datalayout = \"n8:16:32:64\"\ndeclare void @use(i1)\n{}", (self.body)(units)), units)
    }
}

fn repeat(units: usize, unit: impl Fn(&mut String, usize, usize) -> std::fmt::Result) -> String {
    let mut text = String::new();
    (0..units).try_for_each(|number| unit(&mut text, number, number + 1)).expect("a string takes any text");
    text
}

fn chain(units: usize, ty: &str) -> String {
    let body = repeat(units, |text, n, next| {
        writeln!(text, "%a{n} = mul {ty} %v{n}, %x\n%planted{n} = add {ty} %a{n}, %y")?;
        writeln!(text, "%b{n} = sub {ty} %planted{n}, %y\n%v{next} = xor {ty} %b{n}, %z")
    });
    format!("define {ty} @f({ty} %v0, {ty} %x, {ty} %y, {ty} %z) {{\n{body}ret {ty} %v{units}\n}}")
}

fn diamonds(units: usize) -> String {
    let body = repeat(units, |text, n, next| {
        writeln!(
            text,
            "%l{n} = lshr i32 %v{n}, 3\n%r{n} = add i32 %v{n}, %x\n%planted{n} = or i32 %l{n}, %r{n}"
        )?;
        writeln!(text, "%m{n} = and i32 %planted{n}, %l{n}\n%v{next} = mul i32 %m{n}, %r{n}")
    });
    format!("define i32 @f(i32 noundef %v0, i32 noundef %x) {{\n{body}ret i32 %v{units}\n}}")
}

fn selects(units: usize) -> String {
    let body = repeat(units, |text, n, next| {
        writeln!(text, "%c{n} = icmp ult i32 %v{n}, %y\n%planted{n} = select i1 %c{n}, i32 %x, i32 %y")?;
        writeln!(text, "%s{n} = select i1 %c{n}, i32 %planted{n}, i32 %z\n%v{next} = mul i32 %s{n}, %v{n}")
    });
    format!("define i32 @f(i32 %v0, i32 %x, i32 %y, i32 %z) {{\n{body}ret i32 %v{units}\n}}")
}

/// Each condition is nested in all before it, and related to the last.
fn guards(units: usize) -> String {
    let body = repeat(units, |text, n, next| {
        writeln!(text, "%v{next} = load volatile i32, ptr %p\n%c{n} = icmp ult i32 %v{n}, %v{next}")?;
        writeln!(text, "br i1 %c{n}, label %in{n}, label %out\nin{n}:")?;
        writeln!(
            text,
            "%planted{n} = icmp ult i32 %v{}, %v{next}\ncall void @use(i1 %planted{n})",
            n.saturating_sub(1)
        )
    });
    format!("define void @f(i32 %v0, ptr %p) {{\n{body}ret void\nout:\nret void\n}}")
}

fn switch(units: usize) -> String {
    let cases = repeat(units, |text, n, _| writeln!(text, "i32 {n}, label %case{n}"));
    let blocks = repeat(units, |text, n, _| {
        writeln!(
            text,
            "case{n}:\n%v{n} = load volatile i8, ptr %p\n%planted{n} = zext i8 %v{n} to i32\nbr label %join"
        )
    });
    let arms = repeat(units, |text, n, _| write!(text, ", [ %planted{n}, %case{n} ]"));
    format!(
        "define i32 @f(i32 %k, ptr %p) {{\ntop:\nswitch i32 %k, label %join [\n{cases}]\n{blocks}\
         join:\n%r = phi i32 [ 0, %top ]{arms}\nret i32 %r\n}}"
    )
}

/// One loop header holds all the phis.
fn counters(units: usize) -> String {
    let phis =
        repeat(units, |text, n, _| writeln!(text, "%v{n} = phi i32 [ {n}, %top ], [ %next{n}, %loop ]"));
    let body = repeat(units, |text, n, step| {
        writeln!(text, "%planted{n} = xor i32 %v{n}, %x\n%back{n} = xor i32 %planted{n}, %x")?;
        writeln!(text, "%next{n} = add i32 %back{n}, {step}\nstore volatile i32 %next{n}, ptr %p")
    });
    format!(
        "define void @f(i32 %x, ptr %p) {{\ntop:\nbr label %loop\nloop:\n{phis}{body}\
         %again = load volatile i1, ptr %p\nbr i1 %again, label %loop, label %out\nout:\nret void\n}}"
    )
}

/// Each unit reads back what it has stored.
fn stores(units: usize) -> String {
    let body = repeat(units, |text, n, next| {
        writeln!(text, "%at{n} = getelementptr i32, ptr %p, i64 {n}\nstore i32 %v{n}, ptr %at{n}")?;
        writeln!(text, "%planted{n} = load i32, ptr %at{n}\n%v{next} = mul i32 %planted{n}, %x")
    });
    format!("define i32 @f(i32 %v0, i32 %x, ptr %p) {{\n{body}ret i32 %v{units}\n}}")
}

/// The header of a loop that counts down from `start`, with a compare that only an invariant decides.
fn countdown(text: &mut String, n: usize, start: &str, [entry, latch]: [&str; 2]) -> std::fmt::Result {
    writeln!(text, "loop{n}:\n%i{n} = phi i32 [ {start}, %{entry} ], [ %half{n}, %{latch} ]")?;
    writeln!(text, "%planted{n} = icmp ule i32 %i{n}, {start}\ncall void @use(i1 %planted{n})")?;
    writeln!(text, "%half{n} = lshr i32 %i{n}, 1\n%more{n} = icmp ne i32 %half{n}, 0")
}

fn loops(units: usize) -> String {
    let body = repeat(units, |text, n, next| {
        writeln!(text, "before{n}:\nbr label %loop{n}")?;
        countdown(text, n, "%x", [&format!("before{n}"), &format!("loop{n}")])?;
        writeln!(text, "br i1 %more{n}, label %loop{n}, label %before{next}")
    });
    format!("define void @f(i32 noundef %x) {{\n{body}before{units}:\nret void\n}}")
}

/// A level counts as 100 instructions, so that the depths are 10, 100 and 1,000.
fn nest(units: usize) -> String {
    let body = repeat(units, |text, n, next| {
        writeln!(text, "before{n}:\nbr label %loop{n}")?;
        countdown(text, n, "%x", [&format!("before{n}"), &format!("after{next}")])?;
        writeln!(
            text,
            "br label %before{next}\nafter{next}:\nbr i1 %more{n}, label %loop{n}, label %after{n}"
        )
    });
    format!(
        "define void @f(i32 noundef %x) {{\n{body}before{units}:\nbr label %after{units}\nafter0:\nret void\n}}"
    )
}
