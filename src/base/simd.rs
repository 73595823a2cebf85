//! What hot loops ask of the processor. Builds assume nothing beyond the baseline.

/// Whether this is an x86-64 with the vector and bit instructions of 2013 or later.
#[cfg(target_arch = "x86_64")]
#[inline]
pub fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("popcnt")
        && is_x86_feature_detected!("pclmulqdq")
}

/// Runs `work`, which must be `#[inline(always)]`, compiled for the best instructions at hand.
#[inline(always)]
pub fn dispatch<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
        fn modern<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the processor has the features that the function is compiled for.
        return unsafe { modern(work) };
    }
    work()
}

/// Whether it also has the 512-bit vectors and byte instructions of 2019 or later.
#[cfg(target_arch = "x86_64")]
#[inline]
pub fn has_avx512() -> bool {
    has_avx2()
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vbmi2")
        && is_x86_feature_detected!("avx512vpopcntdq")
}

/// [`dispatch`], for the few loops that gain enough from the widest vectors to be compiled a third time.
#[inline(always)]
pub fn dispatch_widest<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if has_avx512() {
        #[target_feature(
            enable = "avx2,bmi1,bmi2,lzcnt,popcnt,avx512bw,avx512dq,avx512vbmi2,avx512vpopcntdq"
        )]
        fn widest<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the processor has the features that the function is compiled for.
        return unsafe { widest(work) };
    }
    dispatch(work)
}

/// Starts fetching a value that will soon be needed. Without it, waiting for a large table of
/// strings takes a fifth of a load.
#[inline(always)]
pub fn prefetch<T>(value: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has this instruction, and it is only a hint.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(value.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}

/// [`prefetch`] of `values[index]`, which need not exist.
#[inline(always)]
pub fn prefetch_at<T>(values: &[T], index: usize) {
    prefetch(values.as_ptr().wrapping_add(index));
}

/// How far ahead a loop over scattered places asks for them. Left to itself, a processor has too few
/// of its cache misses under way at once, and takes twice as long.
const AHEAD: usize = 128;

/// The place that a loop over `places` should ask for when it is at `index`.
#[inline(always)]
pub fn ahead(places: &[u32], index: usize) -> Option<usize> {
    places.get(index + AHEAD).map(|place| *place as usize)
}

/// The places, each shown to `fetch` well before its turn.
#[inline(always)]
pub fn fetching(places: &[u32], fetch: impl Fn(usize)) -> impl ExactSizeIterator<Item = usize> {
    places.iter().take(AHEAD).for_each(|place| fetch(*place as usize));
    places.iter().enumerate().map(
        #[inline(always)]
        move |(index, place)| {
            if let Some(later) = ahead(places, index) {
                fetch(later);
            }
            *place as usize
        },
    )
}
