//! A rule as a function for InstCombine, with `PatternMatch` for its pattern and `APInt` for its constants.

use crate::ir::{Flags, FloatOp, Op, Pred};
use crate::rules::{Guard, Kind, Literal, Rule, Term, TypeVar};

const PREAMBLE: &str = "\
#include \"llvm/Analysis/SimplifyQuery.h\"
#include \"llvm/IR/ConstantRange.h\"
#include \"llvm/IR/IRBuilder.h\"
#include \"llvm/IR/PatternMatch.h\"

using namespace llvm;
using namespace llvm::PatternMatch;
";
const UNWRITTEN_GUARD: &str = "
// Write each call of this as a query of ValueTracking, such as isKnownNonZero or isImpliedCondition.
bool isKnown(const char *Guard, const SimplifyQuery &Q);
";

/// `name` is a C++ identifier.
pub fn sketch(rule: &Rule, name: &str) -> String {
    let mut writer = Writer::new(rule);
    let body = match rule.pattern.walk().any(|term| term.kind == Kind::Phi) {
        true => "  // PatternMatch cannot look into every arm of a phi. See InstCombinerImpl::foldOpIntoPhi.\n  return nullptr;\n".to_owned(),
        false if rule.is_crossing() => "  // Lanes and loads have no sketch. See InstCombineVectorOps.cpp and AggressiveInstCombine.cpp.\n  return nullptr;\n".to_owned(),
        false => writer.body(),
    };
    let unwritten = if body.contains("isKnown(") { UNWRITTEN_GUARD } else { "" };
    // A backslash at the end of a comment would join the next line to it.
    let text = rule.text.replace(['\n', '\r', '\\'], " ");
    format!(
        "{PREAMBLE}{unwritten}\n// {text}\nValue *{name}(Instruction &I, IRBuilderBase &Builder, const SimplifyQuery &Q) {{\n{body}}}\n"
    )
}

/// LLVM's spelling in the names of matchers and builders, if the operation is an instruction.
fn instruction_name(op: Op) -> Option<String> {
    let Op::Float(float, _) = op else { return (op <= Op::Xor || op.is_cast()).then(|| format!("{op:?}")) };
    Some(match float {
        FloatOp::Add | FloatOp::Sub | FloatOp::Mul | FloatOp::Div | FloatOp::Rem | FloatOp::Neg => {
            format!("F{float:?}")
        }
        FloatOp::Extend => "FPExt".to_owned(),
        FloatOp::Narrow => "FPTrunc".to_owned(),
        FloatOp::ToUnsigned => "FPToUI".to_owned(),
        FloatOp::ToSigned => "FPToSI".to_owned(),
        FloatOp::FromUnsigned => "UIToFP".to_owned(),
        FloatOp::FromSigned => "SIToFP".to_owned(),
        FloatOp::ToBits | FloatOp::FromBits => "BitCast".to_owned(),
        _ => return None,
    })
}

fn intrinsic(op: Op) -> String {
    let name = op.as_instruction().llvm_name().unwrap_or_default();
    format!("Intrinsic::{}", name.trim_start_matches("llvm.").replace('.', "_"))
}

/// A C++ `double`.
fn double(bits: u64) -> String {
    match f64::from_bits(bits) {
        number if number.is_nan() => "NAN".to_owned(),
        number if number.is_infinite() => if number < 0.0 { "-HUGE_VAL" } else { "HUGE_VAL" }.to_owned(),
        number => format!("{number:?}"),
    }
}

fn predicate(pred: Pred) -> String {
    format!("ICmpInst::ICMP_{}", Op::Icmp(pred).to_string().to_uppercase())
}

fn flag_test(op: Op, flag: Flags, value: &str) -> Option<String> {
    let (class, method) = match flag {
        Flags::INBOUNDS => ("GEPOperator", "isInBounds"),
        Flags::NSW if op == Op::Gep => ("GEPOperator", "hasNoUnsignedSignedWrap"),
        Flags::NUW if op == Op::Gep => ("GEPOperator", "hasNoUnsignedWrap"),
        Flags::NUW => ("Instruction", "hasNoUnsignedWrap"),
        Flags::NSW => ("Instruction", "hasNoSignedWrap"),
        Flags::EXACT => ("Instruction", "isExact"),
        Flags::NNEG => ("Instruction", "hasNonNeg"),
        Flags::DISJOINT => ("PossiblyDisjointInst", "isDisjoint"),
        Flags::SAMESIGN => ("ICmpInst", "hasSameSign"),
        Flags::NNAN => ("Instruction", "hasNoNaNs"),
        Flags::NINF => ("Instruction", "hasNoInfs"),
        Flags::NSZ => ("Instruction", "hasNoSignedZeros"),
        _ => return None,
    };
    Some(format!("cast<{class}>({value})->{method}()"))
}

struct Writer<'r> {
    rule: &'r Rule,
    declarations: Vec<String>,
    /// The variables that the matcher has met.
    bound: Vec<usize>,
    /// By type variable, an expression for its `Type *`.
    types: Vec<Option<String>>,
    /// Statements that follow the match.
    definitions: Vec<String>,
    conditions: Vec<String>,
    /// Parts of the pattern that must equal an `APInt` expression.
    equations: Vec<(&'r Term, String)>,
}

impl<'r> Writer<'r> {
    fn new(rule: &'r Rule) -> Self {
        let ((declarations, bound, definitions, conditions, equations), types) =
            (Default::default(), vec![None; rule.types.len()]);
        Self { rule, declarations, bound, types, definitions, conditions, equations }
    }

    fn body(&mut self) -> String {
        let rule = self.rule;
        self.types[rule.pattern.ty] = Some("I.getType()".to_owned());
        let matcher = self.matcher(&rule.pattern, true);
        for (term, value) in std::mem::take(&mut self.equations) {
            let expected = self.number(term);
            self.conditions.push(format!("{value} == {expected}"));
        }
        let fixed = rule.types.iter().zip(&self.types).filter_map(|(bound, ty)| {
            Some(format!("{}->isIntOrIntVectorTy({})", ty.as_ref()?, bound.width?))
        });
        let mut conditions: Vec<String> = fixed.chain(self.conditions.clone()).collect();
        for (guard, text) in rule.guards.iter().zip(&rule.guard_texts) {
            conditions.extend(match guard {
                Guard::Holds(term) if self.is_number(term) => Some(format!("{}.isOne()", self.number(term))),
                Guard::IsConstant(variable, false) => {
                    Some(format!("!isa<Constant>({})", self.name(*variable)))
                }
                Guard::IsConstant(..) | Guard::OneUse(_) => None,
                _ => Some(format!("isKnown({text:?}, Q)")),
            });
        }
        let lines = |lines: &[String]| lines.iter().map(|line| format!("  {line}\n")).collect::<String>();
        let tests: String = conditions
            .iter()
            .map(|condition| format!("  if (!({condition}))\n    return nullptr;\n"))
            .collect();
        let (declarations, definitions, result) =
            (lines(&self.declarations), lines(&self.definitions), self.value(&rule.result));
        format!(
            "{declarations}  if (!match(&I, {matcher}))\n    return nullptr;\n{definitions}{tests}  return {result};\n"
        )
    }

    fn name(&self, variable: usize) -> String {
        let written = &self.rule.variables[variable].name;
        match written.len() <= 2
            && written.starts_with(|first: char| first.is_ascii_alphabetic())
            && written.chars().all(|each| each.is_ascii_alphanumeric())
        {
            true if self.rule.variables[variable].is_constant => format!("{written}Val"),
            true => format!("{}Op", written.to_uppercase()),
            false => format!("Var{variable}"),
        }
    }

    fn fresh(&mut self, ty: &str, stem: &str) -> String {
        let name = format!("{stem}{}", self.declarations.len());
        self.declarations.push(format!("{ty}{name};"));
        name
    }

    /// Whether a term is made of integer constants alone. The builder folds float constants.
    fn is_number(&self, term: &Term) -> bool {
        match term.kind {
            _ if self.rule.types[term.ty].is_float() => false,
            Kind::Variable(variable) => self.rule.needs_constant(variable),
            Kind::Literal(literal) => literal != Literal::Poison && self.is_integer(term.ty),
            Kind::Apply(Op::Gep | Op::PtrToInt | Op::IntToPtr, _) => false,
            _ => term.operands.iter().all(|each| self.is_number(each)),
        }
    }

    fn is_integer(&self, ty: TypeVar) -> bool {
        self.rule.types[ty].kinds.contains(crate::rules::Kinds::INT)
    }

    /// Says that a constant of the pattern has the value of an `APInt` expression.
    fn equate(&mut self, term: &'r Term, value: String) {
        match term.kind {
            Kind::Variable(variable) if !self.bound.contains(&variable) => {
                self.bound.push(variable);
                self.definitions.push(format!("APInt {} = {value};", self.name(variable)));
            }
            _ => self.equations.push((term, value)),
        }
    }

    fn matcher(&mut self, term: &'r Term, is_root: bool) -> String {
        if self.is_number(term) {
            let pointer = self.fresh("const APInt *", "K");
            self.types[term.ty].get_or_insert_with(|| {
                format!("I.getType()->getWithNewType(Builder.getIntNTy({pointer}->getBitWidth()))")
            });
            self.equate(term, format!("*{pointer}"));
            return format!("m_APInt({pointer})");
        }
        let (matcher, flags, op) = match term.kind {
            Kind::Variable(variable) | Kind::Named(variable) if self.bound.contains(&variable) => {
                return format!("m_Deferred({})", self.name(variable));
            }
            Kind::Variable(variable) | Kind::Named(variable) => {
                let name = self.name(variable);
                self.bound.push(variable);
                self.declarations.push(format!("Value *{name};"));
                self.types[term.ty].get_or_insert_with(|| format!("{name}->getType()"));
                if self.rule.needs_constant(variable) {
                    self.conditions.push(format!("isa<Constant>({name})"));
                }
                let Some(inner) = term.operands.first() else { return format!("m_Value({name})") };
                return format!("m_CombineAnd(m_Value({name}), {})", self.matcher(inner, true));
            }
            Kind::Literal(Literal::Poison) => return "m_Poison()".to_owned(),
            Kind::Literal(Literal::Float(bits)) => return format!("m_SpecificFP({})", double(bits)),
            Kind::Literal(_) => return "m_Zero()".to_owned(),
            Kind::Apply(op, flags) => (self.operation_matcher(op, flags, &term.operands), flags, op),
            Kind::InRange => {
                let (pred, subject) =
                    (self.fresh("CmpPredicate ", "Pred"), self.matcher(&term.operands[0], false));
                let bound = self.fresh("const APInt *", "K");
                let range = format!("ConstantRange::makeExactICmpRegion({pred}, *{bound})");
                self.conditions.push(format!("!{range}.isEmptySet()"));
                self.equate(&term.operands[1], format!("{range}.getLower()"));
                self.equate(&term.operands[2], format!("{range}.getUpper() - 1"));
                (format!("m_ICmp({pred}, {subject}, m_APInt({bound}))"), Flags::empty(), Op::Icmp(Pred::Eq))
            }
            kind => {
                let pred = if kind == (Kind::HasBits { negated: true }) { Pred::Ne } else { Pred::Eq };
                let parts: Vec<String> =
                    term.operands.iter().map(|operand| self.matcher(operand, false)).collect();
                (
                    format!(
                        "m_SpecificICmp({}, m_And({}, {}), {})",
                        predicate(pred),
                        parts[0],
                        parts[1],
                        parts[2]
                    ),
                    Flags::empty(),
                    Op::Icmp(pred),
                )
            }
        };
        let matcher = if is_root { matcher } else { format!("m_OneUse({matcher})") };
        if (flags - Flags::EDGE_POISON).is_empty() && self.types[term.ty].is_some() {
            return matcher;
        }
        let name = self.fresh("Value *", "Inst");
        self.types[term.ty].get_or_insert_with(|| format!("{name}->getType()"));
        self.conditions.extend(flags.iter().filter_map(|flag| flag_test(op, flag, &name)));
        format!("m_CombineAnd(m_Value({name}), {matcher})")
    }

    fn operation_matcher(&mut self, op: Op, flags: Flags, operands: &'r [Term]) -> String {
        if op == Op::Gep {
            // `m_PtrAdd` takes a step of one byte.
            let [base, index] = [0, 1].map(|position| self.matcher(&operands[position], false));
            let width = self.width(operands[1].ty);
            self.equate(&operands[2], format!("APInt({width}, 1)"));
            return format!("m_PtrAdd({base}, {index})");
        }
        if let Op::Float(FloatOp::Compare(_), _) = op {
            let [a, b] = [0, 1].map(|position| self.matcher(&operands[position], false));
            let pred = self.fresh("CmpPredicate ", "Pred");
            self.equate(&operands[2], format!("APInt(4, FCmpInst::Predicate({pred}))"));
            return format!("m_FCmp({pred}, {a}, {b})");
        }
        if let Op::Float(FloatOp::IsClass(_), _) = op {
            let (tested, mask) = (self.matcher(&operands[0], false), self.fresh("const APInt *", "K"));
            self.equate(&operands[1], format!("{mask}->trunc(10)"));
            return format!("m_Intrinsic<{}>({tested}, m_APInt({mask}))", intrinsic(op));
        }
        let commutes = operands.len() == 2 && !operands.iter().any(|operand| self.is_number(operand));
        let mut parts: Vec<String> = operands.iter().map(|operand| self.matcher(operand, false)).collect();
        if matches!(op, Op::Abs | Op::Ctlz | Op::Cttz) {
            parts.push(if flags.is_empty() { "m_Value()" } else { "m_One()" }.to_owned());
        }
        let parts = parts.join(", ");
        match (op, instruction_name(op)) {
            (Op::Icmp(pred), _) => {
                format!("m_{}SpecificICmp({}, {parts})", if commutes { "c_" } else { "" }, predicate(pred))
            }
            (Op::Select, _) => format!("m_Select({parts})"),
            (Op::Overflows(_), _) => format!("m_ExtractValue<1>(m_Intrinsic<{}>({parts}))", intrinsic(op)),
            (_, Some(name)) => {
                format!("m_{}{name}({parts})", if commutes && op.is_commutative() { "c_" } else { "" })
            }
            (_, None) => format!("m_Intrinsic<{}>({parts})", intrinsic(op)),
        }
    }

    fn ty(&self, ty: TypeVar) -> String {
        let fixed = || {
            format!(
                "I.getType()->getWithNewType(Builder.getIntNTy({}))",
                self.rule.types[ty].width.unwrap_or(64)
            )
        };
        self.types[ty].clone().unwrap_or_else(fixed)
    }

    fn width(&self, ty: TypeVar) -> String {
        match (self.rule.types[ty].width, self.is_integer(ty)) {
            (Some(width), _) => width.to_string(),
            (None, true) => format!("{}->getScalarSizeInBits()", self.ty(ty)),
            (None, false) => format!("Q.DL.getIndexTypeSizeInBits({})", self.ty(ty)),
        }
    }

    /// An `APInt` expression. A truth is one bit wide.
    fn number(&self, term: &Term) -> String {
        let (width, operands): (_, Vec<String>) =
            (self.width(term.ty), term.operands.iter().map(|each| self.number(each)).collect());
        let [a, b, c] = [0, 1, 2].map(|position| operands.get(position).map_or("", String::as_str));
        let sized = |value: &str| format!("APInt({width}, {value})");
        let infix = |sign: &str| format!("APInt({a} {sign} {b})");
        match term.kind {
            Kind::Variable(variable) => self.name(variable),
            Kind::Named(_) | Kind::Phi => a.to_owned(),
            Kind::Literal(Literal::Number(number)) => match i64::try_from(number) {
                Ok(small) if small != i64::MIN => {
                    format!("APInt({width}, {small}, /*isSigned=*/true, /*implicitTrunc=*/true)")
                }
                _ => format!("APInt(128, \"{:x}\", 16).sextOrTrunc({width})", number.cast_unsigned()),
            },
            Kind::Literal(Literal::IntMin) => format!("APInt::getSignedMinValue({width})"),
            Kind::Literal(Literal::IntMax) => format!("APInt::getSignedMaxValue({width})"),
            Kind::Literal(Literal::Top) => sized(&format!("{width} - 1")),
            Kind::Literal(_) => sized(&width),
            Kind::WidthOf(other) => sized(&self.width(other)),
            Kind::Resize { signed: true } | Kind::Apply(Op::SExt, _) => format!("{a}.sextOrTrunc({width})"),
            Kind::Resize { .. } | Kind::Apply(Op::ZExt | Op::Trunc, _) => format!("{a}.zextOrTrunc({width})"),
            Kind::Splat | Kind::LaneNumbers | Kind::LanesOf(_) | Kind::BigEndian => {
                unreachable!("lanes have no sketch")
            }
            Kind::InRange => sized(&format!("({a} - {b}).ule({c} - {b})")),
            Kind::HasBits { negated } => {
                sized(&format!("({a} & {b}) {} {c}", if negated { "!=" } else { "==" }))
            }
            Kind::Apply(op, _) => match op {
                Op::Add => infix("+"),
                Op::Sub => infix("-"),
                Op::Mul => infix("*"),
                Op::And => infix("&"),
                Op::Or => infix("|"),
                Op::Xor => infix("^"),
                Op::Icmp(_) => sized(&format!("{a}.{op}({b})")),
                Op::Select => format!("({a}.isOne() ? APInt({b}) : APInt({c}))"),
                Op::UMin | Op::UMax | Op::SMin | Op::SMax | Op::Fshl | Op::Fshr => {
                    format!("APInt(APIntOps::{op}({}))", operands.join(", "))
                }
                Op::Ctpop => sized(&format!("{a}.popcount()")),
                Op::Ctlz => sized(&format!("{a}.countl_zero()")),
                Op::Cttz => sized(&format!("{a}.countr_zero()")),
                Op::Bswap => format!("{a}.byteSwap()"),
                Op::BitReverse => format!("{a}.reverseBits()"),
                Op::UCmp | Op::SCmp => {
                    let sign = if op == Op::UCmp { 'u' } else { 's' };
                    sized(&format!("{a}.{sign}gt({b}) - {a}.{sign}lt({b}), /*isSigned=*/true"))
                }
                Op::Overflows(checked) => {
                    let method = format!("{checked:?}_ov").to_lowercase();
                    sized(&format!(
                        "[&] {{ bool Overflows; (void){a}.{method}({b}, Overflows); return Overflows; }}()"
                    ))
                }
                _ => format!("{a}.{}({b})", op.to_string().replace('.', "_")),
            },
        }
    }

    /// A `Value *` expression. The result's flags are left for the author to add.
    fn value(&self, term: &Term) -> String {
        let ty = self.ty(term.ty);
        if self.is_number(term) {
            return format!("ConstantInt::get({ty}, {})", self.number(term));
        }
        let operands: Vec<String> = term.operands.iter().map(|each| self.value(each)).collect();
        let ([a, b, c], all) = (
            [0, 1, 2].map(|position| operands.get(position).map_or("", String::as_str)),
            operands.join(", "),
        );
        let parameter =
            |constant: &str| format!("cast<Constant>({constant})->getUniqueInteger().getZExtValue()");
        match term.kind {
            Kind::Variable(variable) | Kind::Named(variable) => self.name(variable),
            Kind::Literal(Literal::Poison) => format!("PoisonValue::get({ty})"),
            Kind::Literal(Literal::Float(bits)) => format!("ConstantFP::get({ty}, {})", double(bits)),
            Kind::Literal(_) | Kind::WidthOf(_) | Kind::Phi => format!("Constant::getNullValue({ty})"),
            Kind::Splat | Kind::LaneNumbers | Kind::LanesOf(_) | Kind::BigEndian => {
                unreachable!("lanes have no sketch")
            }
            Kind::Resize { signed } => format!("Builder.CreateIntCast({a}, {ty}, {signed})"),
            Kind::InRange => {
                format!("Builder.CreateICmpULE(Builder.CreateSub({a}, {b}), Builder.CreateSub({c}, {b}))")
            }
            Kind::HasBits { negated } => format!(
                "Builder.CreateICmp{}(Builder.CreateAnd({a}, {b}), {c})",
                if negated { "NE" } else { "EQ" }
            ),
            Kind::Apply(op, _) => match (op, instruction_name(op)) {
                (Op::Icmp(pred), _) => format!("Builder.CreateICmp({}, {all})", predicate(pred)),
                (Op::Float(FloatOp::Compare(_), _), _) => {
                    format!("Builder.CreateFCmp(FCmpInst::Predicate({}), {a}, {b})", parameter(c))
                }
                (Op::Float(FloatOp::IsClass(_), _), _) => {
                    format!("Builder.createIsFPClass({a}, {})", parameter(b))
                }
                (Op::Select, _) => format!("Builder.CreateSelect({all})"),
                (Op::Gep, _) => format!("Builder.CreatePtrAdd({a}, Builder.CreateMul({b}, {c}))"),
                (Op::Overflows(_), _) => format!(
                    "Builder.CreateExtractValue(Builder.CreateBinaryIntrinsic({}, {all}), 1)",
                    intrinsic(op)
                ),
                (Op::Abs | Op::Ctlz | Op::Cttz, _) => {
                    format!("Builder.CreateBinaryIntrinsic({}, {a}, Builder.getFalse())", intrinsic(op))
                }
                (_, Some(name)) if op.arity() == 1 && name != "FNeg" => {
                    format!("Builder.Create{name}({a}, {ty})")
                }
                (_, Some(name)) => format!("Builder.Create{name}({all})"),
                (_, None) => format!("Builder.CreateIntrinsic({ty}, {}, {{{all}}})", intrinsic(op)),
            },
        }
    }
}
