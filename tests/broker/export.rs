//! A real broker imports what `export` prints.

use crate::support::*;
use serde_json::json;

#[test]
fn the_export_of_each_example_imports_and_compares_equal() {
    let broker = shared_broker();
    let workspace = Workspace::on(broker);
    copy_folder(&project_path("examples"), &workspace.path("examples"));
    for source in [
        "examples/definitions.json",
        "examples/kubernetes/base",
        "examples/terraform",
    ] {
        let mut exported = workspace.run(&format!("export {source}")).exits(0).json();
        assert!(!items(&exported["bindings"]).is_empty(), "{source}");
        workspace.write("export.json", &exported);
        workspace
            .run(&format!("diff {source} export.json"))
            .exits(0);

        // The node is shared, so the vhost gets a name of its own.
        let vhost = unique_name("export");
        assert_eq!(items(&exported["vhosts"]).len(), 1, "{source}");
        exported["vhosts"][0]["name"] = json!(vhost);
        for section in ["exchanges", "queues", "bindings", "policies", "parameters"] {
            for object in exported[section].as_array_mut().unwrap() {
                object["vhost"] = json!(vhost);
            }
        }
        workspace.write("export.json", &exported);
        broker.post("definitions", exported);
        let live = format!("{} --vhost {vhost} {}", broker.api_url, series_flag());
        workspace
            .run(&format!("diff export.json {live} --strict"))
            .exits(0);
        broker.delete(&format!("vhosts/{vhost}"));
    }
}
