//! Random instructions in LLVM's machine IR, on so few registers that neighbours collide.

use std::collections::HashMap;
use std::ops::Range;

use fastrand::Rng;

/// For each line of a table such as `machine.txt` that the processor has, all that it stands for.
pub fn templates(table: &str, processor: &str) -> Vec<Vec<String>> {
    let (mut applies, mut templates) = (false, Vec::new());
    for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line.strip_prefix('[') {
            Some(names) => {
                applies = names.split([' ', ']']).any(|name| processor.strip_prefix("gfx") == Some(name))
            }
            None if applies => templates.push(alternatives(&line.replace('!', "implicit $"))),
            None => {}
        }
    }
    templates
}

fn alternatives(template: &str) -> Vec<String> {
    let Some((before, rest)) = template.split_once('{') else { return vec![template.into()] };
    let (choices, after) = rest.split_once('}').unwrap();
    choices.split(',').flat_map(|choice| alternatives(&format!("{before}{choice}{after}"))).collect()
}

/// Gives each tuple of a template its registers. Tuples with different names do not overlap.
pub fn instruction(template: &str, rng: &mut Rng) -> String {
    let (mut chosen, accumulates) = (HashMap::<char, (char, Range<usize>)>::new(), rng.bool());
    let mut pieces = template.split('%');
    let mut text = pieces.next().unwrap().to_owned();
    for piece in pieces {
        let (bank, rest) = (piece.chars().next().unwrap(), &piece[1..]);
        let (count, rest) = rest.split_at(rest.find(char::is_alphabetic).unwrap());
        let name =
            rest.chars().next().map(|name| if name == 'c' && accumulates { 'd' } else { name }).unwrap();
        if !chosen.contains_key(&name) {
            let taken: Vec<_> =
                chosen.values().filter(|other| other.0 == bank).map(|other| other.1.clone()).collect();
            chosen.insert(name, (bank, free_registers(bank, count.parse().unwrap(), &taken, rng)));
        }
        let registers: Vec<_> = chosen[&name].1.clone().map(|number| format!("{bank}gpr{number}")).collect();
        text += &format!("${}{}", registers.join("_"), &rest[1..]);
    }
    text
}

fn free_registers(bank: char, count: usize, taken: &[Range<usize>], rng: &mut Rng) -> Range<usize> {
    let alignment = count.min(if bank == 's' { 4 } else { 2 });
    let mut tries =
        (3..).map(|room| rng.usize(..room) / alignment * alignment).map(|first| first..first + count);
    tries.find(|own| taken.iter().all(|other| own.end <= other.start || other.end <= own.start)).unwrap()
}
