//! Finds a name that some patterns match and another does not, or shows that there is none.
//!
//! It follows all ways of matching at once, one byte at a time, and visits each combination of
//! them once. Names with control characters are not considered.

use super::{
    PolicyPattern,
    program::{Instruction, Program},
    tree::Anchor,
};
use std::collections::{BTreeSet, HashSet, VecDeque};

/// Patterns such as `a.{20}$` have too many combinations to visit.
const MAX_STATES: usize = 20_000;

#[derive(Debug, PartialEq, Eq)]
pub enum Sought {
    /// One of the shortest.
    Found(String),
    NoSuchName,
    /// A pattern has a lookaround, a backreference or the like, or is too intricate.
    Unknown,
}

/// How far one pattern has got, after some bytes of a name.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Progress {
    /// It has matched, whatever follows.
    Matched,
    /// The instructions that wait for a byte, or for the end of the name.
    Waiting(BTreeSet<usize>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Place {
    is_start: bool,
    is_end: bool,
}

/// A name that every one of `wanted` matches, and that `unwanted` does not.
pub fn find_name(wanted: &[&PolicyPattern], unwanted: &PolicyPattern) -> Sought {
    let mut programs = Vec::new();
    for pattern in [unwanted].iter().chain(wanted) {
        match &pattern.program {
            Ok(program) if program.instructions.iter().all(is_regular) => programs.push(program),
            _ => return Sought::Unknown,
        }
    }
    let alphabet = distinct_bytes(&programs);
    let at_start = Place {
        is_start: true,
        is_end: false,
    };
    let start = programs
        .iter()
        .map(|program| advance(program, vec![0], at_start));
    let mut seen = HashSet::new();
    let mut pending = VecDeque::from([(Vec::new(), start.collect::<Vec<_>>())]);
    while let Some((name, state)) = pending.pop_front() {
        let mut matches = programs
            .iter()
            .zip(&state)
            .map(|(program, progress)| matches_if_it_ends(program, progress, &name));
        if matches.next() == Some(false) && matches.all(|is_match| is_match) {
            return String::from_utf8(name).map_or(Sought::Unknown, Sought::Found);
        }
        if seen.len() > MAX_STATES {
            return Sought::Unknown;
        }
        for &byte in &alphabet {
            let both = programs.iter().zip(&state);
            let next: Vec<_> = both
                .map(|(program, progress)| after_byte(program, progress, byte))
                .collect();
            if next[0] != Progress::Matched && seen.insert(next.clone()) {
                pending.push_back(([&name[..], &[byte]].concat(), next));
            }
        }
    }
    Sought::NoSuchName
}

/// Whether the instruction needs to know nothing of the bytes before and after its own.
fn is_regular(instruction: &Instruction) -> bool {
    !matches!(
        instruction,
        Instruction::StepBack(_)
            | Instruction::Backreference(_)
            | Instruction::Look { .. }
            | Instruction::Atomic { .. }
            | Instruction::Anchor(Anchor::WordBoundary | Anchor::NoWordBoundary)
    )
}

/// One byte of each group that no pattern tells apart. Those that read well come first.
fn distinct_bytes(programs: &[&Program]) -> Vec<u8> {
    let mut groups = HashSet::new();
    let mut bytes: Vec<u8> = (b'a'..=b'z')
        .chain(b'0'..=b'9')
        .chain(b'!'..=b'~')
        .collect();
    bytes.push(b' ');
    bytes.extend(0x80..=u8::MAX);
    bytes.retain(|&byte| {
        let instructions = programs.iter().flat_map(|program| &program.instructions);
        let accepted = instructions.map(|instruction| takes(instruction, byte));
        groups.insert(accepted.collect::<Vec<_>>())
    });
    bytes
}

fn takes(instruction: &Instruction, byte: u8) -> bool {
    matches!(instruction, Instruction::Byte(accepted) if accepted.contains(byte))
}

fn after_byte(program: &Program, progress: &Progress, byte: u8) -> Progress {
    let Progress::Waiting(waiting) = progress else {
        return Progress::Matched;
    };
    // A pattern is not anchored, so a match may also start after this byte.
    let mut next = vec![0];
    for &position in waiting {
        if takes(&program.instructions[position], byte) {
            next.push(position + 1);
        }
    }
    let within = Place {
        is_start: false,
        is_end: false,
    };
    advance(program, next, within)
}

fn matches_if_it_ends(program: &Program, progress: &Progress, name: &[u8]) -> bool {
    let Progress::Waiting(waiting) = progress else {
        return true;
    };
    let at_end = Place {
        is_start: name.is_empty(),
        is_end: true,
    };
    advance(program, waiting.iter().copied().collect(), at_end) == Progress::Matched
}

/// Follows the instructions at `pending` as far as they go without a byte.
fn advance(program: &Program, mut pending: Vec<usize>, place: Place) -> Progress {
    let mut visited = HashSet::new();
    let mut waiting = BTreeSet::new();
    while let Some(position) = pending.pop() {
        if !visited.insert(position) {
            continue;
        }
        match program.instructions[position] {
            Instruction::Done => return Progress::Matched,
            Instruction::Jump(target) => pending.push(target),
            Instruction::Fork { first, second } => pending.extend([first, second]),
            Instruction::Note(_) | Instruction::LeaveIfStillAt { .. } => pending.push(position + 1),
            Instruction::Anchor(Anchor::Start | Anchor::LineStart) => {
                if place.is_start {
                    pending.push(position + 1);
                }
            }
            Instruction::Anchor(_) if place.is_end => pending.push(position + 1),
            _ => {
                waiting.insert(position);
            }
        }
    }
    Progress::Waiting(waiting)
}
