//! Folders with unrelated files, templates, kustomizations and several environments.

use super::*;

fn folder_with(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::empty();
    folder.write("base/orders.yaml", orders());
    for (name, text) in files {
        folder.write(name, text);
    }
    folder
}

const BASE: (&str, &str) = ("base/kustomization.yaml", "resources: [orders.yaml]");

#[test]
fn unrelated_yaml_causes_no_error_and_no_noise() {
    let alone = folder_with(&[]).run("lint .").exits(0);
    let commented_out = format!("{{{{ if .x }}}}\n# {}", queue("a").replace('\n', "\n# "));
    let among_others = folder_with(&[
        ("ci.yml", "steps:\n  - run: echo ${{ secrets.X }}\n  - !reference [a, b]\n"),
        ("compose.yaml", "services:\n  mq: {image: rabbitmq, environment: {A: '${B}'}}\n"),
        ("broken.yaml", "a: [b\n\tc: 'd\n"),
        ("web/Chart.yaml", "apiVersion: v2\nname: web\n"),
        ("web/templates/_helpers.tpl", "{{- define \"web.name\" -}}web{{- end }}\n"),
        ("web/templates/secret.yaml", "kind: Secret\ndata:\n  password: {{ .Values.p | b64enc }}\n"),
        ("web/templates/old.yaml", &commented_out),
        ("web/templates/cluster.yaml", "apiVersion: rabbitmq.com/v1beta1\nkind: RabbitmqCluster\nspec: {{ .x }}\n"),
        ("app/kustomization.yaml", "resources: [../../elsewhere]\npatches:\n  - {path: p.yaml, target: {kind: Deployment}}\n"),
        ("asyncapi.yaml", "asyncapi: 3.0.0\nchannels: {}\n"),
        ("sealed.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\ndata: {password: 'ENC[x]'}\n"),
    ])
    .run("lint .")
    .exits(0);
    assert_eq!(
        (among_others.stdout, among_others.stderr),
        (alone.stdout, alone.stderr)
    );
}

#[test]
fn an_unrendered_template_is_refused_with_its_place_and_chart() {
    for (template, line) in [
        (resource("Queue", "a", "name: {{ .Values.name }}"), 6),
        (resource("Queue", "a", "name: \"{{ .Values.name }}\""), 6),
        (
            format!(
                "{{{{- if .Values.on }}}}\n---\n{}{{{{- end }}}}\n",
                queue("a")
            ),
            1,
        ),
        (
            "kind: Secret\ndata:\n  definitions.json: {{ include \"d\" . | b64enc }}\n".to_owned(),
            3,
        ),
    ] {
        folder_with(&[("mq/templates/a.yaml", &template)])
            .run("lint .")
            .exits(2)
            .prints(&format!(
                "mq/templates/a.yaml:{line}: this is an unrendered template"
            ))
            .prints("`helm template mq | routeproof lint -`");
    }
}

#[test]
fn a_template_that_hides_only_a_user_is_no_error() {
    let user = resource("User", "a", "tags: {{ toJson .Values.tags }}");
    let linted = folder_with(&[("user.yaml", &user)]).run("lint . --notes");
    linted.exits(0).prints("this User was not read");
}

#[test]
fn a_broken_or_encrypted_resource_is_never_skipped() {
    let broken = resource("Queue", "a", "name: [a");
    folder_with(&[("a.yaml", &broken)])
        .run("lint .")
        .exits(2)
        .prints("a.yaml:");
    let encrypted = queue("a").replace("Queue", "ENC[AES256_GCM,data:abc]");
    let linted = folder_with(&[("a.yaml", &encrypted)]).run("lint .");
    linted.exits(2).prints("sops --decrypt a.yaml");
}

#[test]
fn an_overlay_that_leaves_the_topology_alone_is_read() {
    let overlay = "\
namespace: eu
namePrefix: eu-
resources: [../base]
patches:
  - {path: replicas.yaml, target: {kind: Deployment}}
  - target: {kind: Queue}
    patch: '[{op: add, path: /metadata/labels/team, value: a}]'
";
    folder_with(&[BASE, ("eu/kustomization.yaml", overlay)])
        .run("lint .")
        .exits(0);
}

#[test]
fn an_overlay_that_could_change_the_topology_is_refused() {
    let patch = resource("Queue", "billing", "durable: false");
    for change in [
        "patches: [{path: ops.yaml, target: {kind: Queue}}]",
        "patches: [{path: ops.yaml, target: {labelSelector: team=a}}]",
        "patchesStrategicMerge: [../patches/queue.yaml]",
        "replacements: [{targets: [{select: {kind: Binding}}]}]",
        "transformers: [rename.yaml]",
        "components: ['https://git.example/mq//more']",
    ] {
        let overlay = format!("resources: [../base]\n{change}\n");
        let folder = folder_with(&[BASE, ("eu/kustomization.yaml", &overlay)]);
        if change.contains("queue.yaml") {
            folder.write("patches/queue.yaml", &patch);
        }
        folder
            .run("lint .")
            .exits(2)
            .prints("eu/kustomization.yaml:2")
            .prints("`kustomize build eu | routeproof lint -`");
        folder.run("lint base").exits(0);
    }
}

#[test]
fn files_that_kustomize_would_not_deploy_together_are_refused() {
    let extra = queue("extra");
    let unlisted = folder_with(&[BASE, ("base/extra.yaml", &extra)]);
    unlisted
        .run("lint .")
        .exits(2)
        .prints("does not list base/extra.yaml");

    let adding = ("eu/kustomization.yaml", "resources: [../base, extra.yaml]");
    let folder = folder_with(&[BASE, adding, ("eu/extra.yaml", &extra)]);
    folder.run("lint .").exits(0);
    folder
        .run("lint eu")
        .exits(2)
        .prints("from outside the sources");
    folder.write("us/kustomization.yaml", "resources: [../base]");
    folder
        .run("lint .")
        .exits(2)
        .prints("add different things to one base");

    let stream = resource("SuperStream", "sales", "name: sales");
    let prefix = (
        "mq/kustomization.yaml",
        "resources: [a.yaml]\nnamePrefix: eu-\n",
    );
    folder_with(&[prefix, ("mq/a.yaml", &stream)])
        .run("lint .")
        .exits(2)
        .prints("namePrefix");
}

#[test]
fn folders_that_repeat_each_other_need_a_narrower_path() {
    let folder = Folder::empty();
    folder.write("k8s/acceptance/a.yaml", queue("a"));
    folder.write("k8s/production/a.yaml", queue("a"));
    folder
        .run("lint k8s")
        .exits(2)
        .prints("k8s/acceptance and k8s/production")
        .prints("narrower path");
    folder.run("lint k8s/production").exits(0);

    folder.write("regions/eu/a.yaml", orders());
    folder.write("regions/us/a.yaml", orders() + &queue("more"));
    folder.run("lint regions").exits(2).prints("narrower path");
}

#[test]
fn two_services_may_share_a_queue_and_must_agree_on_it() {
    let folder = folder_with(&[("billing/queue.yaml", &queue("billing"))]);
    folder.run("lint .").exits(0);
    folder.write(
        "billing/queue.yaml",
        queue("billing").replace("true", "false"),
    );
    folder
        .run("lint .")
        .exits(26)
        .prints("declaration-conflict")
        .prints("billing/queue.yaml:6")
        .prints("base/orders.yaml:16");
}

#[test]
fn an_asyncapi_document_is_no_topology() {
    lint("asyncapi: 3.0.0\nchannels: {}\n")
        .exits(2)
        .prints("--asyncapi FILE");
}
