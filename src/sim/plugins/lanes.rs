//! Whole numbers held in floats, so that the compiler scores several nodes with one instruction.
//!
//! Neither integer division nor a cast to or from `i64` has a vector form on most processors. A truncated
//! percentage is the same in floats while the amounts stay below 2^47, which is 128 TiB on one node.

/// Added to a float in [0, 2^52), it leaves the nearest whole number in the low bits.
const UNIT_EXPONENT: f64 = (1u64 << 52) as f64;

#[inline(always)]
pub fn float(whole: i64) -> f64 {
    f64::from_bits(whole as u64 | UNIT_EXPONENT.to_bits()) - UNIT_EXPONENT
}

#[inline(always)]
pub fn floor(value: f64) -> f64 {
    let nearest = (value + UNIT_EXPONENT) - UNIT_EXPONENT;
    nearest - if nearest > value { 1.0 } else { 0.0 }
}

/// As `f64::min`, without its care for NaN.
#[inline(always)]
pub fn least(one: f64, other: f64) -> f64 {
    if one < other { one } else { other }
}

/// A whole number as a divisor, and 1 if it is one or 0 if it is zero. A branch would not be vectorised.
#[inline(always)]
pub fn divisor(whole: f64) -> (f64, f64) {
    (if whole > 1.0 { whole } else { 1.0 }, least(whole, 1.0))
}

/// Runs an inlined loop with the widest vectors that the processor has.
#[multiversion::multiversion(targets("x86_64+avx2"))]
pub fn widest(work: impl FnOnce()) {
    work();
}

/// A whole score from 0 to 100, times a plugin's weight.
#[inline(always)]
pub fn weighted(score: f64, weight: i32) -> i64 {
    // Half-way up the range, since a weight may be negative.
    const ZERO: f64 = 1.5 * UNIT_EXPONENT;
    (score * f64::from(weight) + ZERO).to_bits().wrapping_sub(ZERO.to_bits()) as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentage_in_floats_is_the_one_in_integers() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..100_000 {
            let bits = random.u32(1..=47);
            let whole = random.i64(1..1 << bits);
            // The hard cases lie just beside a whole percentage.
            let part = (whole * random.i64(0..=100) / 100 + random.i64(-1..=1)).clamp(0, whole);
            let percentage = floor(float(part) * 100.0 / float(whole));
            assert_eq!(weighted(percentage, -3), -3 * (part * 100 / whole), "{part} of {whole}");
        }
    }
}
