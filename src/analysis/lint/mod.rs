//! Finds ways in which a topology loses messages, or does not do what it appears to.
//!
//! Each topic has a file here, with an enum of its problems and the checks that find them. The
//! file of the same name in `report/lint/` has the sentences. `code.rs` is the table of codes.

pub mod arguments;
pub mod audit;
pub mod bindings;
mod code;
pub mod dead_letters;
pub mod declarations;
pub mod exchanges;
mod finding;
pub mod grouping;
pub mod import;
pub mod ladders;
pub mod lifetimes;
pub mod links;
mod naming;
pub mod permissions;
pub mod policies;
pub mod queues;
pub mod recordings;
pub mod refusals;
pub mod remarks;
mod roles;
pub mod syntax;
mod temporary;

pub use code::{Code, Severity};
pub use finding::{About, Example, Finding};

use crate::{
    model::{
        Model,
        links::{LinkPlan, NetworkModel},
        search::Search,
    },
    rabbitmq::Series,
    topology::{Definitions, Topology, VhostId},
};
use links::Linked;
use recordings::Carried;
use roles::Roles;

/// Routing one message costs one unit of the search's budget for this many edges that it takes.
const EDGES_PER_UNIT_OF_WORK: usize = 16;

/// What is wrong, by topic. It holds all that the sentences need, apart from the subject.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Problem {
    Syntax(syntax::SyntaxProblem),
    Import(import::ImportProblem),
    Declaration(declarations::DeclarationProblem),
    Remark(remarks::RemarkProblem),
    Exchange(exchanges::ExchangeProblem),
    Binding(bindings::BindingProblem),
    Queue(queues::QueueProblem),
    Argument(arguments::ArgumentProblem),
    Lifetime(lifetimes::LifetimeProblem),
    Policy(policies::PolicyProblem),
    DeadLetter(dead_letters::DeadLetterProblem),
    Ladder(ladders::LadderProblem),
    Recording(recordings::RecordingProblem),
    Permission(permissions::PermissionProblem),
    Link(links::LinkProblem),
    Audit(audit::AuditProblem),
}

impl Problem {
    fn code(&self) -> Code {
        match self {
            Problem::Syntax(problem) => problem.code(),
            Problem::Import(problem) => problem.code(),
            Problem::Declaration(problem) => problem.code(),
            Problem::Remark(problem) => problem.code(),
            Problem::Exchange(problem) => problem.code(),
            Problem::Binding(problem) => problem.code(),
            Problem::Queue(problem) => problem.code(),
            Problem::Argument(problem) => problem.code(),
            Problem::Lifetime(problem) => problem.code(),
            Problem::Policy(problem) => problem.code(),
            Problem::DeadLetter(problem) => problem.code(),
            Problem::Ladder(problem) => problem.code(),
            Problem::Recording(problem) => problem.code(),
            Problem::Permission(problem) => problem.code(),
            Problem::Link(problem) => problem.code(),
            Problem::Audit(problem) => problem.code(),
        }
    }

    /// Whether the import fails, or silently goes without the object.
    fn spoils_import(&self) -> bool {
        match self {
            Problem::Import(problem) => problem.spoils_import(),
            Problem::Declaration(problem) => problem.spoils_import(),
            _ => false,
        }
    }
}

/// Everything that is found in the `chosen` vhosts, and along the links that they declare.
pub fn lint_vhosts(definitions: &Definitions, chosen: &[VhostId], series: Series) -> Vec<Finding> {
    let plan = LinkPlan::new(definitions, series);
    let network = NetworkModel::new(&plan);
    let carried = recordings::carry(&network);
    let mut findings = Vec::new();
    for &vhost in chosen {
        let topology = &definitions.vhosts[vhost];
        let Some(linked) = Linked::of(&network, vhost) else {
            findings.extend(lint(topology, series));
            continue;
        };
        let alone = &Model::new(topology, series);
        let mut found = check_routes(alone, &Roles::of(alone));
        let model = network.model(vhost);
        let roles = &Roles::of(model);
        linked.excuse(model, roles, &mut found);
        let arriving: Vec<_> = carried.iter().filter(|own| own.vhost == vhost).collect();
        findings.extend(with_use_checked(model, roles, &linked, &arriving, found));
    }
    recordings::check_carried(&network, &carried, chosen, &mut findings);
    links::check(&network, chosen, &mut findings);
    findings
}

/// Everything that is found in one vhost that no link touches.
pub fn lint(topology: &Topology, series: Series) -> Vec<Finding> {
    let model = &Model::new(topology, series);
    let roles = &Roles::of(model);
    let findings = check_routes(model, roles);
    with_use_checked(model, roles, &Linked::default(), &[], findings)
}

/// The problems of a vhost's objects, and of the routes between them.
///
/// Findings of one severity on one line are listed in the order in which the checks run here.
fn check_routes(model: &Model, roles: &Roles) -> Vec<Finding> {
    let search = &Search::new(&[model]);
    let mut findings = Vec::new();

    import::check(model, &mut findings);
    syntax::check_fields(model, &mut findings);
    for exchange in exchanges::in_use(model) {
        policies::check_exchange(model, exchange, &mut findings);
        exchanges::check(model, roles, search, exchange, &mut findings);
        arguments::check_exchange(model, exchange, &mut findings);
        bindings::check(model, roles, exchange, &mut findings);
    }
    for queue in 0..model.queues.len() {
        policies::check_queue(model, queue, &mut findings);
        lifetimes::check_queue(model, queue, &mut findings);
        queues::check(model, roles, queue, &mut findings);
        arguments::check_queue(model, queue, &mut findings);
    }
    lifetimes::check_exchanges(model, &mut findings);
    policies::check_patterns(model, &mut findings);
    ladders::check(model, roles, search, &mut findings);
    // This comes last, since it also reports whether the search ran out of budget.
    dead_letters::check(model, search, &mut findings);
    findings
}

/// Adds what users and recorded applications can and cannot do in the vhost. `arriving` has the
/// recorded messages that links bring there.
fn with_use_checked(
    model: &Model,
    roles: &Roles,
    linked: &Linked,
    arriving: &[&Carried],
    mut findings: Vec<Finding>,
) -> Vec<Finding> {
    let topology = model.topology;
    permissions::check_declarations(topology, &mut findings);
    permissions::check_access(model, linked, &mut findings);
    recordings::check(model, roles, linked, arriving, &mut findings);

    recordings::excuse_expected(model, &mut findings);
    temporary::drop_findings(topology, &mut findings);
    findings.extend(declarations::conflicts(topology));
    in_vhost_of(topology, findings)
}

/// Why a broker would refuse a clone of the topology, or would silently leave an object out of it.
///
/// A clone has every field filled in, so a field that the file omits is no reason. Conflicts
/// between sources are not among these; [`declarations::conflicts`] has them.
pub fn import_refusals(model: &Model) -> Vec<Finding> {
    let mut findings = Vec::new();
    import::check(model, &mut findings);
    findings.retain(|finding| finding.problem.spoils_import());
    temporary::drop_findings(model.topology, &mut findings);
    in_vhost_of(model.topology, findings)
}

fn in_vhost_of(topology: &Topology, mut findings: Vec<Finding>) -> Vec<Finding> {
    for finding in &mut findings {
        finding.vhost.clone_from(&topology.vhost);
    }
    findings
}
