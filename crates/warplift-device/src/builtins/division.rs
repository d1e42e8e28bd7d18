//! Divides 128-bit integers by multiplying, where LLVM would loop over every bit.
//!
//! The method is Möller and Granlund's. Its reciprocal depends on the divisor alone, so it is found
//! once for a loop, and when compiling for a constant. The divisor is never zero: Rust has checked.

/// `(2^128 - 1) / d - 2^64`, for a `d` whose top bit is set, by Newton's iteration from 11 bits.
#[inline(always)]
fn reciprocal(d: u64) -> u64 {
    let (odd, d40) = (d & 1, (d >> 24).wrapping_add(1));
    let v0 = u64::from(((1 << 19) - (3 << 8)) / ((d >> 55) as u32 | 1 << 8));
    let v1 = (v0 << 11).wrapping_sub(v0.wrapping_mul(v0).wrapping_mul(d40) >> 40).wrapping_sub(1);
    let error = (1u64 << 60).wrapping_sub(v1.wrapping_mul(d40));
    let v2 = (v1 << 13).wrapping_add(v1.wrapping_mul(error) >> 47);
    let error = (v2 >> 1 & odd.wrapping_neg()).wrapping_sub(v2.wrapping_mul((d >> 1) + odd));
    let v3 = (v2 << 31).wrapping_add(high(product(v2, error)) >> 1);
    v3.wrapping_sub(high(product(v3, d).wrapping_add(d.into()))).wrapping_sub(d)
}

#[inline(always)]
fn product(a: u64, b: u64) -> u128 {
    u128::from(a).wrapping_mul(b.into())
}

#[inline(always)]
fn high(x: u128) -> u64 {
    (x >> 64) as u64
}

/// One word of a quotient, and the remainder. `d` has its top bit set, and exceeds `n`'s high word.
#[inline(always)]
fn step(n: u128, d: u64, reciprocal: u64) -> (u64, u64) {
    let estimate = product(reciprocal, high(n)).wrapping_add(n);
    let mut q = high(estimate).wrapping_add(1);
    let mut r = (n as u64).wrapping_sub(q.wrapping_mul(d));
    if r > estimate as u64 {
        (q, r) = (q.wrapping_sub(1), r.wrapping_add(d));
    }
    if r >= d { (q.wrapping_add(1), r.wrapping_sub(d)) } else { (q, r) }
}

#[inline(always)]
fn unsigned(n: u128, d: u128) -> (u128, u128) {
    let narrow = high(d) == 0;
    let shift = if narrow { d as u64 } else { high(d) }.leading_zeros() & 63;
    let top = if narrow { (d as u64) << shift } else { high(d << shift) };
    let reciprocal = reciprocal(top);
    if narrow {
        let (upper, r) = step(n >> (64 - shift), top, reciprocal);
        let (lower, r) =
            step(u128::from(r) << 64 | u128::from((n as u64) << shift), top, reciprocal);
        (u128::from(upper) << 64 | u128::from(lower), (r >> shift).into())
    } else {
        // Dividing by the top word alone gives the quotient, or one more.
        let q = u128::from((step(n >> 1, top, reciprocal).0 >> (63 - shift)).saturating_sub(1));
        let r = n.wrapping_sub(q.wrapping_mul(d));
        if r >= d { (q.wrapping_add(1), r.wrapping_sub(d)) } else { (q, r) }
    }
}

#[inline]
fn udiv(n: u128, d: u128) -> u128 {
    unsigned(n, d).0
}

#[inline]
fn urem(n: u128, d: u128) -> u128 {
    unsigned(n, d).1
}

#[inline]
fn sdiv(n: i128, d: i128) -> i128 {
    let q = udiv(n.unsigned_abs(), d.unsigned_abs()) as i128;
    if (n ^ d) < 0 { q.wrapping_neg() } else { q }
}

#[inline]
fn srem(n: i128, d: i128) -> i128 {
    let r = urem(n.unsigned_abs(), d.unsigned_abs()) as i128;
    if n < 0 { r.wrapping_neg() } else { r }
}

substitute! {
    "__udivti3" => udiv;
    "__umodti3" => urem;
    "__divti3" => sdiv;
    "__modti3" => srem;
}

#[cfg(test)]
mod tests {
    #[test]
    fn agrees_with_the_host_at_every_pair_of_lengths() {
        let mut random = fastrand::Rng::with_seed(1);
        for (n_shift, d_shift) in (0..128).flat_map(|n| (0..128).map(move |d| (n, d))) {
            let mut draw = |shift: u32| {
                let near = [u128::MAX, 1 << 127, random.u128(..), random.u128(..) << 64];
                (near[random.usize(..4)] >> shift).wrapping_add(random.u128(..3)).wrapping_sub(1)
            };
            for _ in 0..16 {
                let (n, d) = (draw(n_shift), draw(d_shift).max(1));
                assert_eq!(super::unsigned(n, d), (n / d, n % d), "{n} / {d}");
            }
        }
    }
}
