//! Runs a compiled pattern over a name, by backtracking as PCRE does.

use super::{
    byte_set::is_word,
    program::{Instruction, Mark, Program},
    tree::{Anchor, Expect},
};

/// PCRE gives up after ten million steps, and the broker then takes the pattern not to match. This
/// limit is far below that, so a match that is found within it is one that the broker finds too.
const MAX_STEPS: usize = 500_000;

pub struct OutOfSteps;

/// How far one way of matching has got.
#[derive(Clone, Default)]
struct Attempt {
    instruction: usize,
    position: usize,
    noted: Vec<Noted>,
}

#[derive(Clone, Copy)]
struct Noted {
    mark: Mark,
    position: usize,
}

enum Progress {
    GoesOn,
    Failed,
    Matched,
}

struct Matcher<'a> {
    instructions: &'a [Instruction],
    name: &'a [u8],
    steps_left: usize,
}

/// Whether the pattern matches anywhere in `name`.
pub fn find(program: &Program, name: &[u8]) -> Result<bool, OutOfSteps> {
    let mut matcher = Matcher {
        instructions: &program.instructions,
        name,
        steps_left: MAX_STEPS,
    };
    let last_start = match program.instructions.first() {
        Some(Instruction::Anchor(Anchor::Start)) => 0,
        _ => name.len(),
    };
    for position in 0..=last_start {
        let attempt = Attempt {
            position,
            ..Attempt::default()
        };
        if matcher.first_match(attempt)?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Matcher<'_> {
    /// The first way in which `attempt` gets to an [`Instruction::Done`].
    fn first_match(&mut self, mut attempt: Attempt) -> Result<Option<Attempt>, OutOfSteps> {
        let mut untried = Vec::new();
        loop {
            self.steps_left = self.steps_left.checked_sub(1).ok_or(OutOfSteps)?;
            match self.step(&mut attempt, &mut untried)? {
                Progress::GoesOn => {}
                Progress::Matched => return Ok(Some(attempt)),
                Progress::Failed => match untried.pop() {
                    Some(other) => attempt = other,
                    None => return Ok(None),
                },
            }
        }
    }

    /// Follows one instruction.
    fn step(
        &mut self,
        attempt: &mut Attempt,
        untried: &mut Vec<Attempt>,
    ) -> Result<Progress, OutOfSteps> {
        let instruction = &self.instructions[attempt.instruction];
        let position = attempt.position;
        attempt.instruction += 1;
        match *instruction {
            Instruction::Done => return Ok(Progress::Matched),
            Instruction::Byte(ref accepted) => match self.name.get(position) {
                Some(&byte) if accepted.contains(byte) => attempt.position += 1,
                _ => return Ok(Progress::Failed),
            },
            Instruction::Anchor(anchor) if self.is_at(anchor, position) => {}
            Instruction::Anchor(_) => return Ok(Progress::Failed),
            Instruction::StepBack(length) if length <= position => attempt.position -= length,
            Instruction::StepBack(_) => return Ok(Progress::Failed),
            Instruction::Backreference(group) => match attempt.captured(group, self.name) {
                Some(text) if self.name[position..].starts_with(text) => {
                    attempt.position += text.len()
                }
                _ => return Ok(Progress::Failed),
            },
            Instruction::Jump(target) => attempt.instruction = target,
            Instruction::Fork { first, second } => {
                untried.push(attempt.clone().going_to(second));
                attempt.instruction = first;
            }
            Instruction::Note(mark) => {
                attempt.noted.retain(|noted| noted.mark != mark);
                attempt.noted.push(Noted { mark, position });
            }
            Instruction::LeaveIfStillAt { mark, exit } => {
                if attempt.position_of(mark) == Some(position) {
                    attempt.instruction = exit;
                }
            }
            Instruction::Look { expect, after } => {
                match (expect, self.first_match(attempt.clone())?) {
                    (Expect::Match, Some(matched)) => attempt.noted = matched.noted,
                    (Expect::NoMatch, None) => {}
                    _ => return Ok(Progress::Failed),
                }
                attempt.instruction = after;
            }
            Instruction::Atomic { after } => match self.first_match(attempt.clone())? {
                Some(matched) => *attempt = matched.going_to(after),
                None => return Ok(Progress::Failed),
            },
        }
        Ok(Progress::GoesOn)
    }

    fn is_at(&self, anchor: Anchor, position: usize) -> bool {
        let (before, after) = self.name.split_at(position);
        let is_boundary = || {
            before.last().copied().is_some_and(is_word)
                != after.first().copied().is_some_and(is_word)
        };
        match anchor {
            Anchor::Start => before.is_empty(),
            Anchor::LineStart => before.is_empty() || before.ends_with(b"\n") && !after.is_empty(),
            Anchor::End => after.is_empty(),
            Anchor::EndOrFinalNewline => matches!(after, [] | [b'\n']),
            Anchor::LineEnd => matches!(after, [] | [b'\n', ..]),
            Anchor::WordBoundary => is_boundary(),
            Anchor::NoWordBoundary => !is_boundary(),
        }
    }
}

impl Attempt {
    fn going_to(self, instruction: usize) -> Attempt {
        Attempt {
            instruction,
            ..self
        }
    }

    fn position_of(&self, mark: Mark) -> Option<usize> {
        let noted = self.noted.iter().find(|noted| noted.mark == mark)?;
        Some(noted.position)
    }

    /// What the group with this number has matched, if it has taken part.
    fn captured<'n>(&self, group: usize, name: &'n [u8]) -> Option<&'n [u8]> {
        let start = self.position_of(Mark::GroupStart(group))?;
        let end = self.position_of(Mark::GroupEnd(group))?;
        name.get(start..end)
    }
}
