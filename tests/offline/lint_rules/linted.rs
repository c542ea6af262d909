//! Lints some files together, and makes assertions about the findings.

use crate::support::*;
use serde_json::Value;

pub struct Linted {
    folder: Folder,
    arguments: String,
    pub findings: Vec<Value>,
}

impl Linted {
    /// Lints `files`, each a name and its contents, and asserts the exit code.
    #[track_caller]
    pub fn files(files: &[(&str, &dyn ToString)], exit: i32) -> Linted {
        let folder = Folder::empty();
        for (name, contents) in files {
            folder.write(name, contents.to_string());
        }
        let names: Vec<_> = files.iter().map(|(name, _)| *name).collect();
        Linted::in_folder(folder, &names.join(" "), exit)
    }

    #[track_caller]
    pub fn in_folder(folder: Folder, arguments: &str, exit: i32) -> Linted {
        let finished = folder.run(&format!("lint {arguments} --format json"));
        let findings = items(&finished.exits(exit).json()["findings"]).to_vec();
        Linted {
            folder,
            arguments: arguments.to_owned(),
            findings,
        }
    }

    /// The errors and warnings in their order, each as in `warning[queue-starved]`.
    pub fn labels(&self) -> Vec<String> {
        let grave = self.findings.iter();
        let grave = grave.filter(|finding| finding["severity"] != "note");
        grave.map(label).collect()
    }

    /// Asserts that these are all errors and warnings.
    #[track_caller]
    pub fn gets(self, labels: &[&str]) -> Linted {
        assert_eq!(self.labels(), labels, "{:#?}", self.findings);
        self
    }

    /// Asserts that a finding with this label has `text` in its message, its fix or its place, and
    /// that a baseline would hide every finding.
    #[track_caller]
    pub fn says(self, wanted: &str, text: &str) -> Linted {
        let has_text = |finding: &Value| {
            let field = |name: &str| finding[name].as_str().unwrap();
            let place = format!("{}:{}", field("file"), finding["line"]);
            [field("message"), field("fix"), &place]
                .iter()
                .any(|own| own.contains(text))
        };
        let mut labelled = self.findings.iter().filter(|own| label(own) == wanted);
        assert!(
            labelled.any(has_text),
            "{wanted} {text}: {:#?}",
            self.findings
        );
        let lint = format!("lint {}", self.arguments);
        let write = format!("{lint} --write-baseline known.baseline");
        self.folder.run(&write).exits(0);
        self.folder
            .run(&format!("{lint} --baseline known.baseline"))
            .exits(0)
            .prints("0 errors, 0 warnings");
        self
    }

    #[track_caller]
    pub fn lacks(self, code: &str) -> Linted {
        let has_code = |finding: &Value| finding["code"] == code;
        assert!(!self.findings.iter().any(has_code), "{:#?}", self.findings);
        self
    }
}

fn label(finding: &Value) -> String {
    let field = |name: &str| finding[name].as_str().unwrap();
    format!("{}[{}]", field("severity"), field("code"))
}
