//! Reads a root module: walks it and the modules that it calls, and evaluates their resources.

use super::{
    config::{Declaration, Declared, Library, Module, ModuleId, Risk, Source},
    eval::{Evaluator, Inputs, Instance},
    problems::{Obstacle, USE_A_PLAN},
    provider::{Configuration, Flavour, Parts, Resource},
    remark::TerraformRemark,
    value::Outcome,
};
use crate::{
    source::{Files, Location},
    topology::{Definitions, RemarkKind, Vars},
};
use anyhow::Result;
use std::{collections::BTreeSet, rc::Rc};

/// A root module that has nothing to do with RabbitMQ gives no part, whatever is wrong with it.
pub fn read(
    library: &Library,
    root: ModuleId,
    files: &dyn Files,
    vars: &Vars,
) -> Result<Vec<Definitions>> {
    let survey = Survey::of(library, root);
    if !survey.relevant.contains(&root) {
        return Ok(Vec::new());
    }
    let folder = &library.module(root).folder;
    let evaluator = Evaluator::new(library, root, files, Inputs::read(folder, files, vars)?);
    let mut walk = Walk {
        survey: &survey,
        evaluator: &evaluator,
        parts: Parts::default(),
        forked: BTreeSet::new(),
    };
    let mut read_files = BTreeSet::new();
    for &id in &survey.relevant {
        walk.note_unread_parts(id);
        read_files.extend(library.module(id).files.iter().cloned());
    }
    walk.module(&evaluator.root);
    walk.take_remarks();
    read_files.append(&mut evaluator.read_files.borrow_mut());

    // The first file stands for the part in messages.
    let mut names = library.module(root).files.clone();
    for name in &names {
        read_files.remove(name);
    }
    names.extend(read_files);
    let mut source = folder.display().to_string();
    if source.is_empty() {
        source.push('.');
    }
    let parts = walk.parts.finish(&source, &names);
    parts.map_err(|problems| problems.into_error(Some(USE_A_PLAN)))
}

/// Which of the modules under a root may declare a topology. It is found without evaluating any.
struct Survey<'a> {
    library: &'a Library,
    uses_provider: bool,
    /// Those that may, themselves or through a call.
    relevant: BTreeSet<ModuleId>,
}

impl<'a> Survey<'a> {
    fn of(library: &'a Library, root: ModuleId) -> Survey<'a> {
        let reachable = library.reachable_from(root);
        let mut modules = reachable.iter().map(|&id| library.module(id));
        let uses_provider = |module: &Module| {
            module.names_provider || module.declarations.iter().any(Declaration::is_on_a_broker)
        };
        let mut survey = Survey {
            library,
            uses_provider: modules.any(uses_provider),
            relevant: BTreeSet::new(),
        };
        // A module is mostly read after its caller, so one round backwards finds nearly all.
        loop {
            let known = survey.relevant.len();
            for &id in reachable.iter().rev() {
                let module = library.module(id);
                let mut positions = 0..module.declarations.len();
                if module.may_declare_topology() || positions.any(|at| survey.call_matters(id, at))
                {
                    survey.relevant.insert(id);
                }
            }
            if survey.relevant.len() == known {
                return survey;
            }
        }
    }

    /// Whether the declaration at `position` calls a module that may declare a topology.
    fn call_matters(&self, caller: ModuleId, position: usize) -> bool {
        let declaration = &self.library.module(caller).declarations[position];
        let Declared::Call(source) = &declaration.what else {
            return false;
        };
        match self.library.callee(caller, position) {
            Some(callee) => self.relevant.contains(&callee),
            None => match source.risk(&declaration.body) {
                Risk::Likely => true,
                Risk::IfProviderIsUsed => self.uses_provider,
                Risk::Unlikely | Risk::None => false,
            },
        }
    }
}

struct Walk<'w, 'a> {
    survey: &'w Survey<'a>,
    evaluator: &'w Evaluator<'a>,
    parts: Parts,
    /// The places of the resources whose provider is a fork that routeproof does not know.
    forked: BTreeSet<Location>,
}

impl<'a> Walk<'_, 'a> {
    fn note_unread_parts(&mut self, id: ModuleId) {
        let module = self.survey.library.module(id);
        for file in &module.unreadable_files {
            let problems = &mut self.parts.problems;
            problems.add_message(&Location::default(), file.message.clone());
        }
        for declaration in &module.declarations {
            if let Declared::Call(source @ Source::Remote(_)) = &declaration.what
                && source.risk(&declaration.body) == Risk::Unlikely
            {
                let module = declaration.address.clone();
                let remark = TerraformRemark::ModuleNotRead { module };
                self.parts.remarks.add(&declaration.location, remark);
            }
        }
    }

    fn module(&mut self, instance: &Rc<Instance<'a>>) {
        for (position, declaration) in instance.module.declarations.iter().enumerate() {
            if declaration.is_on_a_broker() {
                self.resource(instance, position);
            } else if self.survey.call_matters(instance.module_id, position) {
                self.call(instance, position);
            }
        }
    }

    fn call(&mut self, instance: &Rc<Instance<'a>>, position: usize) {
        match self.evaluator.children(instance, position) {
            Ok(children) => {
                for child in children {
                    self.module(&child);
                }
            }
            Err(stop) => {
                let call = instance.declaration(position);
                let obstacle = Obstacle::Whole(stop.into_reason());
                self.parts
                    .problems
                    .add(&call.location, &call.address, obstacle);
            }
        }
    }

    fn resource(&mut self, instance: &Rc<Instance<'a>>, position: usize) {
        let declaration = instance.declaration(position);
        let Declared::Resource { mode, type_name } = &declaration.what else {
            return;
        };
        let source = instance.provider_source();
        let resource = Resource {
            address: &declaration.address,
            type_name,
            mode: *mode,
            flavour: Flavour::of(source.map(|source| &*source.address)),
            location: &declaration.location,
        };
        if !resource.matters() {
            return;
        }
        if resource.flavour == Flavour::OtherFork
            && let Some(source) = source
        {
            self.forked.insert(declaration.location.clone());
            let remark = TerraformRemark::UnknownProvider {
                source: source.address.to_string(),
            };
            self.parts.remarks.add(&source.location, remark);
        }
        if let Err(stop) = self.instances(&resource, instance, position) {
            let obstacle = Obstacle::Whole(stop.into_reason());
            self.parts
                .add_unread(&resource, Configuration::NotStated, obstacle);
        }
    }

    fn instances(
        &mut self,
        resource: &Resource,
        instance: &Rc<Instance<'a>>,
        position: usize,
    ) -> Outcome<()> {
        let evaluator = self.evaluator;
        let declaration = instance.declaration(position);
        let instances = evaluator.resource_instances(instance, position);
        let repetitions = evaluator.repetitions(instance, position)?;
        for (attributes, repetition) in instances.items()?.iter().zip(&repetitions) {
            let alias = evaluator.provider_alias(instance, declaration, repetition)?;
            let configuration = alias.map_or(Configuration::Default, Configuration::Alias);
            self.parts.add(resource, configuration, attributes);
        }
        Ok(())
    }

    /// An argument that the known providers refuse may mean anything to a fork.
    fn take_remarks(&mut self) {
        for remark in self.evaluator.remarks.take().all {
            let RemarkKind::Terraform(kind) = remark.kind else {
                continue;
            };
            let is_forked = self.forked.contains(&remark.location);
            match kind {
                TerraformRemark::UnknownArgument { resource, argument } if is_forked => {
                    let obstacle = Obstacle::UnknownArgument(argument);
                    self.parts
                        .problems
                        .add(&remark.location, &resource, obstacle);
                }
                TerraformRemark::MissingArgument { .. } if is_forked => {}
                other => self.parts.remarks.add(&remark.location, other),
            }
        }
    }
}
