//! Turns a parsed pattern into the instructions that `matcher.rs` follows.

use super::{
    byte_set::ByteSet,
    parse::{MAX_BACKREFERENCE, Parsed, Unreadable},
    tree::{Anchor, Expect, Node, Repeat},
};

/// PCRE refuses a pattern whose compiled form is over 64 KiB. The sizes here are estimates that err
/// upwards, and a pattern that may be too large is not covered.
const MAX_SIZE: usize = 60_000;
const SIZE_OF_LITERAL: usize = 2;
const SIZE_OF_CLASS: usize = 33;
const SIZE_OF_OTHER: usize = 8;

pub struct Program {
    pub instructions: Vec<Instruction>,
}

/// An instruction that names no other is followed by the next one.
pub enum Instruction {
    Byte(ByteSet),
    Anchor(Anchor),
    StepBack(usize),
    Backreference(usize),
    Jump(usize),
    /// Goes to `first`, and comes back for `second` if that leads to no match.
    Fork {
        first: usize,
        second: usize,
    },
    /// Notes the position in the name.
    Note(Mark),
    /// Leaves a loop whose last round matched no byte, since it would never end.
    LeaveIfStillAt {
        mark: Mark,
        exit: usize,
    },
    /// The instructions up to `after` are the body of a lookahead.
    Look {
        expect: Expect,
        after: usize,
    },
    /// The instructions up to `after` are the body of an atomic group.
    Atomic {
        after: usize,
    },
    /// The pattern or a body has matched.
    Done,
}

/// A position in the name that a later instruction needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    GroupStart(usize),
    GroupEnd(usize),
    /// The start of the current round of the loop that lies inside this many others.
    Round(usize),
}

#[derive(Default)]
struct Compiler {
    instructions: Vec<Instruction>,
    size: usize,
    loop_nesting: usize,
}

impl Program {
    pub fn compile(tree: &Node) -> Parsed<Program> {
        let mut compiler = Compiler::default();
        compiler.node(tree)?;
        compiler.push(Instruction::Done);
        Ok(Program {
            instructions: compiler.instructions,
        })
    }
}

impl Compiler {
    fn node(&mut self, node: &Node) -> Parsed<()> {
        self.size += match node {
            Node::Literal { .. } => SIZE_OF_LITERAL,
            Node::Class(_) => SIZE_OF_CLASS,
            _ => SIZE_OF_OTHER,
        };
        if self.size > MAX_SIZE {
            return Err(Unreadable::NotCovered);
        }
        match node {
            Node::Literal { accepted, .. } | Node::Class(accepted) => {
                self.push(Instruction::Byte(*accepted))
            }
            Node::Anchor(anchor) => self.push(Instruction::Anchor(*anchor)),
            Node::StepBack(length) => self.push(Instruction::StepBack(*length)),
            Node::Backreference(number) => self.push(Instruction::Backreference(*number)),
            Node::Sequence(items) => {
                for item in items {
                    self.node(item)?;
                }
            }
            Node::Alternatives(branches) => self.alternatives(branches)?,
            Node::Capture(number, body) if *number > MAX_BACKREFERENCE => self.node(body)?,
            Node::Capture(number, body) => {
                self.push(Instruction::Note(Mark::GroupStart(*number)));
                self.node(body)?;
                self.push(Instruction::Note(Mark::GroupEnd(*number)));
            }
            Node::Repeat(repeat, body) => self.repeat(*repeat, body)?,
            Node::Atomic(body) => self.enclosed(body, |after| Instruction::Atomic { after })?,
            Node::Look(expect, body) => self.enclosed(body, |after| Instruction::Look {
                expect: *expect,
                after,
            })?,
        }
        Ok(())
    }

    fn alternatives(&mut self, branches: &[Node]) -> Parsed<()> {
        let Some((last, others)) = branches.split_last() else {
            return Ok(());
        };
        let mut jumps_to_end = Vec::new();
        for branch in others {
            let fork = self.reserve();
            self.node(branch)?;
            jumps_to_end.push(self.reserve());
            self.instructions[fork] = Instruction::Fork {
                first: fork + 1,
                second: self.next(),
            };
        }
        self.node(last)?;
        for jump in jumps_to_end {
            self.instructions[jump] = Instruction::Jump(self.next());
        }
        Ok(())
    }

    /// Writes the body once for each required round, and then the optional rounds.
    fn repeat(&mut self, repeat: Repeat, body: &Node) -> Parsed<()> {
        for _ in 0..repeat.min {
            self.node(body)?;
        }
        let mut forks = Vec::new();
        if let Some(max) = repeat.max {
            for _ in repeat.min..max {
                self.size += SIZE_OF_OTHER;
                forks.push(self.reserve());
                self.node(body)?;
            }
        } else {
            let fork = self.reserve();
            forks.push(fork);
            self.round_of_loop(body)?;
            self.push(Instruction::Jump(fork));
        }
        let exit = self.next();
        for fork in forks {
            let round = fork + 1;
            self.instructions[fork] = Instruction::Fork {
                first: if repeat.is_lazy { exit } else { round },
                second: if repeat.is_lazy { round } else { exit },
            };
        }
        Ok(())
    }

    /// The jump back to the start of the loop must follow this.
    fn round_of_loop(&mut self, body: &Node) -> Parsed<()> {
        if !body.may_be_empty() {
            return self.node(body);
        }
        let mark = Mark::Round(self.loop_nesting);
        self.push(Instruction::Note(mark));
        self.loop_nesting += 1;
        self.node(body)?;
        self.loop_nesting -= 1;
        let jump_back = self.next() + 1;
        let exit = jump_back + 1;
        self.push(Instruction::LeaveIfStillAt { mark, exit });
        Ok(())
    }

    /// Writes a body that is matched by itself. `opening` gets the place after it.
    fn enclosed(&mut self, body: &Node, opening: impl Fn(usize) -> Instruction) -> Parsed<()> {
        let start = self.reserve();
        self.node(body)?;
        self.push(Instruction::Done);
        self.instructions[start] = opening(self.next());
        Ok(())
    }

    /// Keeps a place for an instruction that names a later one.
    fn reserve(&mut self) -> usize {
        self.push(Instruction::Done);
        self.next() - 1
    }

    fn push(&mut self, instruction: Instruction) {
        self.instructions.push(instruction);
    }

    /// The place that the next instruction will have.
    fn next(&self) -> usize {
        self.instructions.len()
    }
}
