//! Linear constraints over the integers, refuted by Fourier-Motzkin elimination.

use std::cmp::Ordering;

use smallvec::SmallVec;

use crate::hash::HashMap;

/// The most rows that one query takes from the system.
const MAX_CONNECTED_ROWS: usize = 48;
/// The most rows that elimination holds at once.
const MAX_WORKING_ROWS: usize = 128;

/// A query met a row limit or an overflow before it found a refutation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LimitHit;

/// A constant plus multiples of variables. All arithmetic is checked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sum {
    constant: i128,
    terms: SmallVec<[(u32, i128); 3]>,
}

impl Sum {
    pub fn constant(constant: i128) -> Self {
        Self { constant, terms: SmallVec::new() }
    }

    pub fn variable(variable: u32) -> Self {
        Self { constant: 0, terms: smallvec::smallvec![(variable, 1)] }
    }

    /// Each variable with its coefficient, which is not zero, in order.
    pub fn terms(&self) -> &[(u32, i128)] {
        &self.terms
    }

    pub fn constant_part(&self) -> i128 {
        self.constant
    }

    pub fn plus(&self, other: &Self) -> Option<Self> {
        self.combine(1, other, 1)
    }

    pub fn minus(&self, other: &Self) -> Option<Self> {
        self.combine(1, other, -1)
    }

    pub fn scaled(&self, factor: i128) -> Option<Self> {
        self.combine(factor, &Self::default(), 0)
    }

    pub fn offset(&self, amount: i128) -> Option<Self> {
        Some(Self { constant: self.constant.checked_add(amount)?, terms: SmallVec::from_slice(&self.terms) })
    }

    /// `self * factor + other * other_factor`.
    fn combine(&self, factor: i128, other: &Self, other_factor: i128) -> Option<Self> {
        let mix = |a: i128, b: i128| a.checked_mul(factor)?.checked_add(b.checked_mul(other_factor)?);
        let mut sum = Self::constant(mix(self.constant, other.constant)?);
        let (mut left, mut right) = (self.terms.iter().peekable(), other.terms.iter().peekable());
        loop {
            let order = match (left.peek(), right.peek()) {
                (None, None) => return Some(sum),
                (Some(a), Some(b)) => a.0.cmp(&b.0),
                (a, b) => b.is_some().cmp(&a.is_some()),
            };
            let (a, b) =
                (left.next_if(|_| order != Ordering::Greater), right.next_if(|_| order != Ordering::Less));
            let coefficient = mix(a.map_or(0, |term| term.1), b.map_or(0, |term| term.1))?;
            if coefficient != 0 {
                sum.terms.push((a.or(b)?.0, coefficient));
            }
        }
    }

    fn coefficient(&self, variable: u32) -> i128 {
        self.terms.iter().find(|term| term.0 == variable).map_or(0, |term| term.1)
    }

    /// Divides the row `self <= 0` by the gcd of its coefficients, rounding as integers allow.
    fn normalize(&mut self) {
        let divisor = self.terms.iter().fold(0, |divisor, term| gcd(divisor, term.1.unsigned_abs()));
        if let Ok(divisor @ 2..) = i128::try_from(divisor) {
            self.terms.iter_mut().for_each(|term| term.1 /= divisor);
            self.constant =
                self.constant.div_euclid(divisor) + i128::from(self.constant.rem_euclid(divisor) != 0);
        }
    }
}

fn gcd(mut a: u128, mut b: u128) -> u128 {
    while a > 1 {
        (a, b) = (b % a, a);
    }
    if a == 1 { 1 } else { b }
}

/// The least and the greatest value of a variable, where known.
#[derive(Clone, Copy, Debug, Default)]
struct Bounds {
    low: Option<i128>,
    high: Option<i128>,
}

impl Bounds {
    fn raise_low(&mut self, low: i128) {
        self.low = self.low.max(Some(low));
    }

    fn lower_high(&mut self, high: i128) {
        self.high = Some(self.high.map_or(high, |old| old.min(high)));
    }

    fn is_empty(&self) -> bool {
        self.low.zip(self.high).is_some_and(|(low, high)| low > high)
    }

    /// The least value of the variable times `coefficient`.
    fn least(&self, coefficient: i128) -> Option<i128> {
        if coefficient > 0 { self.low } else { self.high }?.checked_mul(coefficient)
    }

    fn greatest(&self, coefficient: i128) -> Option<i128> {
        if coefficient > 0 { self.high } else { self.low }?.checked_mul(coefficient)
    }
}

#[derive(Clone, Debug, Default)]
struct Variable {
    bounds: Bounds,
    /// The rows that mention it, oldest first.
    rows: SmallVec<[u32; 4]>,
}

/// A stack of rows, each meaning `sum <= 0`.
#[derive(Clone, Debug, Default)]
pub struct System {
    rows: Vec<Sum>,
    variables: HashMap<u32, Variable>,
}

impl System {
    pub fn push(&mut self, row: Sum) {
        for &(variable, _) in row.terms() {
            self.variables.entry(variable).or_default().rows.push(self.rows.len() as u32);
        }
        self.rows.push(row);
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Tightens the inclusive bounds of a variable, for good.
    pub fn bound(&mut self, variable: u32, low: i128, high: i128) {
        let bounds = &mut self.variables.entry(variable).or_default().bounds;
        bounds.raise_low(low);
        bounds.lower_high(high);
    }

    /// True if `extra` and the rows connected to it have no integer solution. False proves nothing.
    pub fn refutes(&self, extra: &[Sum]) -> Result<bool, LimitHit> {
        let mut query = Elimination::default();
        match self.gather(&mut query, extra).and_then(|()| query.run()) {
            Err(Refuted) => Ok(true),
            Ok(()) if query.hit_limit => Err(LimitHit),
            Ok(()) => Ok(false),
        }
    }

    /// Takes the nearest and newest rows first, so that a long chain still answers local questions.
    fn gather(&self, query: &mut Elimination, extra: &[Sum]) -> Result<(), Refuted> {
        extra.iter().try_for_each(|row| self.import(query, row))?;
        let (mut taken, mut next) = (SmallVec::<[u32; MAX_CONNECTED_ROWS]>::new(), 0);
        while let Some((variable, _)) = query.variables.get(next) {
            next += 1;
            for &row in self.variables.get(variable).iter().flat_map(|variable| variable.rows.iter().rev()) {
                if taken.contains(&row) {
                    continue;
                }
                if taken.len() == MAX_CONNECTED_ROWS {
                    query.hit_limit = true;
                    return Ok(());
                }
                taken.push(row);
                self.import(query, &self.rows[row as usize])?;
            }
        }
        Ok(())
    }

    fn import(&self, query: &mut Elimination, row: &Sum) -> Result<(), Refuted> {
        let mut local = Sum::constant(row.constant);
        for &(variable, coefficient) in row.terms() {
            let number = query.variables.iter().position(|known| known.0 == variable).unwrap_or_else(|| {
                let bounds = self.variables.get(&variable).map(|known| known.bounds);
                query.variables.push((variable, bounds.unwrap_or_default()));
                query.variables.len() - 1
            });
            if query.variables[number].1.is_empty() {
                return Err(Refuted);
            }
            local.terms.push((number as u32, coefficient));
        }
        local.terms.sort_unstable_by_key(|term| term.0);
        query.add(Some(local))
    }
}

struct Refuted;

/// One query. Its rows number variables by their place in `variables`.
#[derive(Default)]
struct Elimination {
    variables: SmallVec<[(u32, Bounds); 8]>,
    rows: Vec<Sum>,
    hit_limit: bool,
}

impl Elimination {
    /// Leaving out a row, here one that overflowed, can only miss a refutation.
    fn add(&mut self, row: Option<Sum>) -> Result<(), Refuted> {
        let Some(mut row) = row else {
            self.hit_limit = true;
            return Ok(());
        };
        row.normalize();
        let extreme = |end: fn(&Bounds, i128) -> Option<i128>| {
            let mut ends =
                row.terms.iter().map(|&(variable, factor)| end(&self.variables[variable as usize].1, factor));
            ends.try_fold(row.constant, |sum, end| sum.checked_add(end?))
        };
        if extreme(Bounds::least).is_some_and(|least| least > 0) {
            return Err(Refuted);
        }
        if extreme(Bounds::greatest).is_some_and(|greatest| greatest <= 0) {
            return Ok(());
        }
        match (row.terms(), row.constant.checked_neg()) {
            (&[(variable, 1)], Some(high)) => self.variables[variable as usize].1.lower_high(high),
            (&[(variable, -1)], _) => self.variables[variable as usize].1.raise_low(row.constant),
            _ => match self.rows.iter().position(|old| old.terms == row.terms) {
                Some(twin) => self.rows[twin].constant = self.rows[twin].constant.max(row.constant),
                None if self.rows.len() == MAX_WORKING_ROWS => self.hit_limit = true,
                None => self.rows.push(row),
            },
        }
        Ok(())
    }

    /// The variable whose elimination makes the fewest rows.
    fn cheapest_variable(&self) -> Option<u32> {
        let mut counts: SmallVec<[[u32; 2]; 16]> = smallvec::smallvec![[0; 2]; self.variables.len()];
        for &(variable, coefficient) in self.rows.iter().flat_map(Sum::terms) {
            counts[variable as usize][usize::from(coefficient > 0)] += 1;
        }
        let present = (0..).zip(counts).filter(|(_, count)| *count != [0, 0]);
        present.min_by_key(|(_, [below, above])| below * above).map(|(variable, _)| variable)
    }

    fn run(&mut self) -> Result<(), Refuted> {
        let mut involved: Vec<Sum> = Vec::new();
        while let Some(variable) = self.cheapest_variable() {
            involved.clear();
            involved.extend(self.rows.extract_if(.., |row| row.coefficient(variable) != 0));
            let bounds = self.variables[variable as usize].1;
            for row in &involved {
                let coefficient = row.coefficient(variable);
                for other in
                    involved.iter().filter(|other| coefficient > 0 && other.coefficient(variable) < 0)
                {
                    let factor = other.coefficient(variable).checked_neg();
                    self.add(factor.and_then(|factor| row.combine(factor, other, coefficient)))?;
                }
                if if coefficient > 0 { bounds.low } else { bounds.high }.is_some() {
                    let mut rest = bounds.least(coefficient).and_then(|least| row.offset(least));
                    rest.iter_mut().for_each(|rest| rest.terms.retain(|term| term.0 != variable));
                    self.add(rest)?;
                }
            }
        }
        Ok(())
    }
}
