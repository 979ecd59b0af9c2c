//! The shape and the types of a matrix instruction, which its name spells out.

use crate::text::{Line, variant};

/// Reads a name such as `v_mfma_f32_32x32x4_2b_f16`. Gives the `Product` of `src/matrix`, as Rust text.
pub fn read(line: &Line, name: &str, result_dwords: u32, cycles: Option<u32>) -> String {
    let mut words = name.split('_').skip(2).filter(|word| !matches!(*word, "scale" | "scale16" | "1k"));
    let (Some(result), Some(shape)) = (words.next(), words.next()) else {
        line.fail("the name of a matrix instruction has a type and a shape")
    };
    // Before gfx940 the factors' type follows the shape with no underscore.
    let (sizes, attached) = shape.split_at(shape.find(['f', 'b', 'i']).unwrap_or(shape.len()));
    let [m, n, k] = sizes.split('x').map(|size| line.number(size)).collect::<Vec<_>>()[..] else {
        line.fail(format!("`{sizes}` is not a shape"))
    };
    let is_type = |word: &&str| word.starts_with(|first: char| first.is_ascii_alphabetic());
    let factors: Vec<_> = [attached].into_iter().chain(words).filter(is_type).map(factor).collect();
    let (Some(a), Some(b)) = (factors.first(), factors.last()) else {
        line.fail("the name of a matrix instruction has the type of its factors")
    };
    // An MFMA computes as many blocks as fill its result's registers in 64 lanes.
    let dwords_of_block = m * n * if result == "f64" { 2 } else { 1 };
    let blocks = if name.contains("mfma") { 64 * result_dwords / dwords_of_block } else { 1 };
    let cycles = cycles.unwrap_or_else(|| line.fail("a matrix instruction needs `passes=` or `cycles=`"));
    // `bf16f32` adds to a matrix of `f32`, and rounds the sum.
    let result = variant(if result == "bf16f32" { "bf16" } else { result });
    format!(
        "Product {{ m: {m}, n: {n}, k: {k}, blocks: {blocks}, a: {a}, b: {b}, d: Element::{result}, cycles: {cycles} }}"
    )
}

fn factor(word: &str) -> String {
    match word {
        "f8f6f4" => "Factor::ByFormat".into(),
        "f4" => "Factor::Fixed(Element::Fp4)".into(),
        "iu8" => "Factor::BySign(Element::U8, Element::I8)".into(),
        "iu4" => "Factor::BySign(Element::U4, Element::I4)".into(),
        fixed => format!("Factor::Fixed(Element::{})", variant(fixed)),
    }
}
