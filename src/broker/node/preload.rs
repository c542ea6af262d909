//! Makes a node boot on every core.
//!
//! More than half of a boot goes to loading modules, which Erlang compiles to machine code one after
//! another as they are first used. RabbitMQ uses all of its own, since it reads their attributes.
//! A process that loads them ahead does that in parallel. It keeps no cache that could go stale.

/// In the order in which a boot needs them. The plugins follow.
const APPLICATIONS: [&str; 9] = [
    "rabbit",
    "rabbit_common",
    "ra",
    "khepri",
    "mnesia",
    "rabbitmq_management_agent",
    "rabbitmq_web_dispatch",
    "ranch",
    "osiris",
];

/// The value of `ERL_AFLAGS`. Whatever fails here is loaded later, as it would have been.
pub fn erlang_flags(plugins: &[String]) -> String {
    let plugins = plugins.iter().map(String::as_str);
    let applications = Vec::from_iter(APPLICATIONS.into_iter().chain(plugins)).join(",");
    format!(
        "-eval 'spawn(fun() -> [catch code:ensure_modules_loaded(\
           [list_to_atom(filename:rootname(File)) \
            || File <- filelib:wildcard(\"*.beam\", filename:join(code:lib_dir(App), \"ebin\"))]) \
         || App <- [{applications}]] end)'"
    )
}
