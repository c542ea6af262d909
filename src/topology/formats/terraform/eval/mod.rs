//! Evaluates a root module and those that it calls.
//!
//! It is lazy: a variable, a local value, an output or a resource is evaluated when something needs
//! it, and then once. So what has nothing to do with the topology can be as unknown as it likes.

mod calls;
mod expansion;
mod expressions;
mod files;
mod inputs;
mod instance;
mod operators;
mod references;
mod resources;
mod templates;
mod variables;

pub use expansion::Repetition;
pub use inputs::{Inputs, WORKSPACE};
pub use instance::Instance;

use super::{
    config::{Library, ModuleId},
    limits::{Limit, MAX_EVALUATION_DEPTH, MAX_STEPS},
    remark::{Remarks, TerraformRemark},
    syntax::Expr,
    value::{Outcome, Text, Value},
};
use crate::source::{Files, Location};
use std::{
    cell::{Cell, RefCell},
    collections::{BTreeSet, HashMap},
    path::PathBuf,
    rc::Rc,
};

/// Copying or comparing this many values counts as one step.
const VALUES_IN_A_STEP: usize = 2;

pub struct Evaluator<'a> {
    library: &'a Library,
    files: &'a dyn Files,
    inputs: Inputs<'a>,
    pub root: Rc<Instance<'a>>,
    /// The modules that calls have made. They are kept here, since each holds its caller.
    children: RefCell<HashMap<ChildKey, Rc<Instance<'a>>>>,
    /// What `file` has read.
    texts: RefCell<HashMap<PathBuf, Text>>,
    templates: RefCell<HashMap<PathBuf, Rc<Expr>>>,
    /// The names of the files that gave a value.
    pub read_files: RefCell<BTreeSet<String>>,
    pub remarks: RefCell<Remarks>,
    /// The number of expressions that are being evaluated.
    depth: Cell<usize>,
    steps: Cell<usize>,
    instances: Cell<usize>,
    /// The least depth of a scope whose name the current expression has read.
    outermost_read: Cell<usize>,
}

#[derive(PartialEq, Eq, Hash)]
struct ChildKey {
    parent: usize,
    call: usize,
    repetition: Text,
}

impl<'a> Evaluator<'a> {
    pub fn new(
        library: &'a Library,
        root: ModuleId,
        files: &'a dyn Files,
        inputs: Inputs<'a>,
    ) -> Evaluator<'a> {
        Evaluator {
            library,
            files,
            read_files: RefCell::new(inputs.files.iter().cloned().collect()),
            inputs,
            root: Rc::new(Instance::root(root, library.module(root))),
            children: RefCell::default(),
            texts: RefCell::default(),
            templates: RefCell::default(),
            remarks: RefCell::default(),
            depth: Cell::new(0),
            steps: Cell::new(0),
            instances: Cell::new(0),
            outermost_read: Cell::new(usize::MAX),
        }
    }

    /// Once the limit is passed, every further step fails.
    fn spend(&self, steps: usize) -> Outcome<()> {
        self.steps.set(self.steps.get().saturating_add(steps));
        if self.steps.get() > MAX_STEPS {
            return Err(Limit::Steps.into());
        }
        Ok(())
    }

    /// Counts a walk over `value`.
    fn spend_on(&self, value: &Value) -> Outcome<()> {
        self.spend(value.size() / VALUES_IN_A_STEP)
    }

    /// Takes one step, one level deeper. Everything that recurses goes through here.
    fn nested<T>(&self, work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
        self.spend(1)?;
        let depth = self.depth.get();
        if depth == MAX_EVALUATION_DEPTH {
            return Err(Limit::EvaluationDepth.into());
        }
        self.depth.set(depth + 1);
        let outcome = work();
        self.depth.set(depth);
        outcome
    }

    fn remark(&self, location: &Location, remark: TerraformRemark) {
        self.remarks.borrow_mut().add(location, remark);
    }

    /// Runs `work`, which has scopes of its own. What it reads there is nothing to the caller.
    fn apart<T>(&self, work: impl FnOnce() -> T) -> T {
        let before = self.outermost_read.get();
        let result = work();
        self.outermost_read.set(before);
        result
    }
}
