//! Reads one Operator resource, and checks it as Kubernetes and the Operator's webhooks do.

use super::{
    kinds::{CLUSTER_REFERENCE, Field, Kind, Shape},
    remark::{KubernetesRemark, Point, Refusal, Wanted},
};
use crate::{
    rabbitmq::{names::DEFAULT_VHOST, settings::PolicyKind},
    source::Location,
    text::nearest,
    topology::{
        BindingKey, Destination, ObjectKey, Remark, RemarkKind, Table,
        formats::yaml::{Node, Style},
        links,
    },
};
use serde_json::Value;

const DEFAULT_PARTITIONS: i64 = 3;
const MAX_NAME_LENGTH: usize = 253;
const TOP_LEVEL_FIELDS: [&str; 6] = ["apiVersion", "kind", "metadata", "spec", "status", "sops"];

pub struct Resource {
    pub kind: Kind,
    /// The `metadata.name`.
    pub name: String,
    pub namespace: Option<String>,
    /// `None` if the reference is missing or refused.
    pub cluster: Option<ClusterReference>,
    pub location: Location,
    /// The fields that Kubernetes keeps, but for the cluster reference.
    pub spec: Table,
    /// What there is to say about it, each with its line.
    points: Vec<(Location, Point)>,
}

pub struct ClusterReference {
    /// That of the RabbitmqCluster, or of the Secret that says how to connect.
    pub name: String,
    pub namespace: Option<String>,
}

impl Resource {
    pub fn read(kind: Kind, node: &Node, file: &Location) -> Resource {
        let metadata = |field| node.text_at(&["metadata", field]).map(str::to_owned);
        let mut resource = Resource {
            kind,
            name: metadata("name").unwrap_or_default(),
            namespace: metadata("namespace").filter(|namespace| !namespace.is_empty()),
            cluster: None,
            location: file.at_line(telling_line(node)),
            spec: Table::new(),
            points: Vec::new(),
        };
        resource.check_top_level(node);
        match node.member("spec") {
            Some(spec) if spec.value.is_map() => {
                resource.spec = resource.read_fields(&spec.value, "spec", kind.fields());
                resource.read_cluster_reference();
                resource.check_as_the_operator_does();
            }
            _ => resource.refuse_for_missing("spec".to_owned()),
        }
        resource
    }

    pub fn is_refused(&self) -> bool {
        let mut points = self.points.iter();
        points.any(|(_, point)| matches!(point, Point::Refused(_)))
    }

    /// The namespace of its cluster, which is its own unless the reference names another.
    pub fn cluster_namespace(&self) -> Option<&str> {
        let named = self.cluster.as_ref()?.namespace.as_deref();
        named.or(self.namespace.as_deref())
    }

    /// A field that is absent is empty.
    pub fn text(&self, field: &str) -> &str {
        self.spec.get(field).and_then(Value::as_str).unwrap_or("")
    }

    /// The Operator takes an empty field for an absent one.
    pub fn text_or<'a>(&'a self, field: &str, default: &'a str) -> &'a str {
        match self.text(field) {
            "" => default,
            text => text,
        }
    }

    /// A field inside another, such as the `name` of `uriSecret`.
    pub fn inner_text(&self, outer: &str, field: &str) -> Option<&str> {
        self.spec.get(outer)?.get(field)?.as_str()
    }

    pub fn texts(&self, field: &str) -> Vec<String> {
        let items = self.spec.get(field).and_then(Value::as_array);
        let texts = items.into_iter().flatten().filter_map(Value::as_str);
        texts.map(str::to_owned).collect()
    }

    pub fn flag(&self, field: &str) -> Option<bool> {
        self.spec.get(field)?.as_bool()
    }

    pub fn table(&self, field: &str) -> Table {
        let table = self.spec.get(field).and_then(Value::as_object);
        table.cloned().unwrap_or_default()
    }

    pub fn vhost(&self) -> &str {
        match self.kind {
            Kind::Vhost => self.text("name"),
            _ => self.text_or("vhost", DEFAULT_VHOST),
        }
    }

    pub fn partitions(&self) -> i64 {
        let stated = self.spec.get("partitions").and_then(Value::as_i64);
        stated
            .filter(|&count| count != 0)
            .unwrap_or(DEFAULT_PARTITIONS)
    }

    pub fn binding_key(&self) -> BindingKey {
        BindingKey {
            source: self.text("source").to_owned(),
            destination: self.text("destination").to_owned(),
            destination_type: match self.text("destinationType") {
                "queue" => Destination::Queue,
                _ => Destination::Exchange,
            },
            routing_key: self.text("routingKey").to_owned(),
            arguments: self.table("arguments"),
        }
    }

    /// What it declares on the broker. `None` for users and permissions, whose names are elsewhere.
    pub fn object(&self) -> Option<ObjectKey> {
        let name = self.text("name").to_owned();
        let link = |component: &str, name| ObjectKey::Parameter {
            component: component.to_owned(),
            name,
        };
        Some(match self.kind {
            Kind::Exchange => ObjectKey::Exchange(name),
            Kind::Queue => ObjectKey::Queue(name),
            Kind::Binding => ObjectKey::Binding(self.binding_key()),
            Kind::Policy => ObjectKey::Policy(PolicyKind::Regular, name),
            Kind::OperatorPolicy => ObjectKey::Policy(PolicyKind::Operator, name),
            Kind::Vhost => ObjectKey::Vhost(name),
            Kind::Shovel => link(links::SHOVEL, name),
            Kind::Federation => link(links::UPSTREAM, name),
            Kind::SuperStream => ObjectKey::Exchange(self.name.clone()),
            Kind::User | Kind::Permission | Kind::TopicPermission => return None,
        })
    }

    /// Notes something about the resource as a whole.
    pub fn note(&mut self, point: Point) {
        self.points.push((self.location.clone(), point));
    }

    pub fn remarks(&self) -> impl Iterator<Item = Remark> {
        self.points.iter().map(|(location, point)| Remark {
            location: location.clone(),
            object: self.object(),
            // The vhost of a refused resource may hold nothing else, and its remarks must still show.
            vhost: (!self.is_refused() && self.object().is_some()).then(|| self.vhost().to_owned()),
            kind: RemarkKind::Kubernetes(KubernetesRemark {
                kind: self.kind.name().to_owned(),
                name: self.name.clone(),
                point: point.clone(),
            }),
        })
    }

    fn note_at(&mut self, line: usize, point: Point) {
        self.points.push((self.location.at_line(line), point));
    }

    fn refuse_for_missing(&mut self, field: String) {
        self.note(Point::Refused(Refusal::FieldMissing { field }));
    }

    fn check_top_level(&mut self, node: &Node) {
        let served = self.kind.api_version();
        if node.text_at(&["apiVersion"]) != Some(served) {
            self.note(Point::Refused(Refusal::WrongVersion { served }));
        }
        match node.at(&["metadata", "name"]) {
            Some(name) if !is_valid_name(&self.name) => {
                self.note_at(name.line, Point::Refused(Refusal::InvalidName));
            }
            None if node.at(&["metadata", "generateName"]).is_none() => {
                self.refuse_for_missing("metadata.name".to_owned());
            }
            _ => {}
        }
        for (key, member) in node.members() {
            if !TOP_LEVEL_FIELDS.contains(&key) {
                let field = key.to_owned();
                self.note_at(member.line, Point::UnknownField { field, meant: None });
            }
        }
        // A repeated `kind` is a missing `---`, which is said of the document.
        if node
            .repeated_keys()
            .iter()
            .all(|repeated| repeated.key != "kind")
        {
            self.note_repeated_keys(node);
        }
    }

    /// The members of the map at `path` that are among `fields`, and have the right type.
    fn read_fields(&mut self, node: &Node, path: &str, fields: &'static [Field]) -> Table {
        self.note_repeated_keys(node);
        let mut table = Table::new();
        for (key, member) in node.members() {
            let full_path = || format!("{path}.{key}");
            let Some(known) = fields.iter().find(|field| field.name == key) else {
                let field = full_path();
                let meant = meant_field(key, fields);
                self.note_at(member.line, Point::UnknownField { field, meant });
                continue;
            };
            if member.value.is_null() {
                self.note_odd_value(&member.value, member.line, full_path);
                continue;
            }
            match self.read_value(&member.value, known.shape, full_path) {
                Ok(value) => drop(table.insert(key.to_owned(), value)),
                Err(wanted) => {
                    let field = full_path();
                    let refusal = Refusal::WrongType { field, wanted };
                    self.note_at(member.line, Point::Refused(refusal));
                }
            }
        }
        for field in fields {
            if field.is_required && node.get(field.name).is_none() {
                self.refuse_for_missing(format!("{path}.{}", field.name));
            }
        }
        table
    }

    fn read_value(
        &mut self,
        node: &Node,
        shape: Shape,
        path: impl Fn() -> String,
    ) -> Result<Value, Wanted> {
        let checked = |is_right: &dyn Fn(&Value) -> bool, wanted| {
            Some(node.to_json()).filter(is_right).ok_or(wanted)
        };
        match shape {
            Shape::Text => checked(&Value::is_string, Wanted::Text),
            Shape::Flag => checked(&Value::is_boolean, Wanted::Flag),
            Shape::Integer => checked(&Value::is_i64, Wanted::Integer),
            Shape::Texts => checked(&is_list_of_texts, Wanted::Texts),
            Shape::OneOf(choices) => checked(
                &|value| choices.iter().any(|choice| value == choice),
                Wanted::OneOf(choices),
            ),
            Shape::Map | Shape::Fields(_) if !node.is_map() => Err(Wanted::Map),
            Shape::Fields(fields) => Ok(Value::Object(self.read_fields(node, &path(), fields))),
            Shape::Map => {
                self.note_repeated_keys(node);
                for (key, member) in node.members() {
                    self.note_odd_value(&member.value, member.line, || format!("{}.{key}", path()));
                }
                Ok(node.to_json())
            }
        }
    }

    fn note_odd_value(&mut self, node: &Node, line: usize, path: impl Fn() -> String) {
        let Some(scalar) = node.scalar() else {
            return;
        };
        if scalar.style == Style::CommentedOut {
            let field = path();
            // Only a key can sensibly start with `#`.
            if field.to_lowercase().ends_with("key") {
                self.note_at(line, Point::ValueIsComment { field });
            }
        } else if scalar.is_surprising() {
            let point = Point::ValueReadOtherwise {
                field: path(),
                written: scalar.text.clone(),
                read: scalar.to_json(),
            };
            self.note_at(line, point);
        }
    }

    fn note_repeated_keys(&mut self, node: &Node) {
        for repeated in node.repeated_keys() {
            let key = repeated.key.clone();
            self.note_at(repeated.line, Point::KeyRepeated { key });
        }
    }

    fn read_cluster_reference(&mut self) {
        let Some(reference) = self.spec.remove(CLUSTER_REFERENCE) else {
            return;
        };
        let text = |value: &Value| {
            value
                .as_str()
                .filter(|text| !text.is_empty())
                .map(str::to_owned)
        };
        let secret = text(&reference["connectionSecret"]["name"]);
        match (text(&reference["name"]), secret) {
            (Some(name), None) | (None, Some(name)) => {
                let namespace = text(&reference["namespace"]);
                self.cluster = Some(ClusterReference { name, namespace });
            }
            _ => self.note(Point::Refused(Refusal::NeedsOneOf {
                one: "spec.rabbitmqClusterReference.name",
                other: "spec.rabbitmqClusterReference.connectionSecret",
            })),
        }
    }

    fn check_as_the_operator_does(&mut self) {
        match self.kind {
            Kind::Permission | Kind::TopicPermission
                if self.text("user").is_empty() != self.spec.contains_key("userReference") =>
            {
                self.note(Point::Refused(Refusal::NeedsOneOf {
                    one: "spec.user",
                    other: "spec.userReference",
                }));
            }
            Kind::SuperStream => {
                let partitions = self.partitions();
                let keys = self.texts("routingKeys").len();
                if keys > 0 && usize::try_from(partitions) != Ok(keys) {
                    self.note(Point::Refused(Refusal::PartitionsDiffer {
                        partitions,
                        keys,
                    }));
                }
            }
            _ => {}
        }
    }
}

/// The line that says most about a resource: that of its name on the broker, or of a binding's key.
fn telling_line(resource: &Node) -> usize {
    let fields = ["name", "routingKey", "source", "permissions"];
    let field = resource
        .get("spec")
        .and_then(|spec| fields.into_iter().find_map(|field| spec.member(field)));
    let member = field.or(resource.member("kind"));
    member.map_or(resource.line, |member| member.line)
}

fn is_list_of_texts(value: &Value) -> bool {
    let items = value.as_array();
    items.is_some_and(|items| items.iter().all(Value::is_string))
}

/// Whether it is a DNS subdomain. One that has a placeholder left may yet become one.
fn is_valid_name(name: &str) -> bool {
    let is_label = |label: &str| {
        let is_allowed =
            |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
        let has_sound_ends = !label.starts_with('-') && !label.ends_with('-');
        !label.is_empty() && has_sound_ends && label.bytes().all(is_allowed)
    };
    name.contains("${") || (name.len() <= MAX_NAME_LENGTH && name.split('.').all(is_label))
}

/// The field of which `written` is another spelling, as `routing_key` is of `routingKey`.
fn meant_field(written: &str, fields: &'static [Field]) -> Option<&'static str> {
    let letters = |name: &str| name.replace(['-', '_'], "").to_lowercase();
    let names = || fields.iter().map(|field| field.name);
    let written_letters = letters(if written == "args" {
        "arguments"
    } else {
        written
    });
    names()
        .find(|name| letters(name) == written_letters)
        .or_else(|| nearest(written, names()))
}
