//! The stable names of findings. `docs/lint.md` describes each.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

macro_rules! codes {
    ($($variant:ident $name:literal $severity:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $($variant,)*
        }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Code::$variant => $name,)*
                }
            }

            pub fn severity(self) -> Severity {
                match self {
                    $(Code::$variant => Severity::$severity,)*
                }
            }
        }
    };
}

codes! {
    ImportRefused "import-refused" Error,
    BindingTargetMissing "binding-target-missing" Error,
    DeadLetterLost "dead-letter-lost" Error,
    DeadLetterCycle "dead-letter-cycle" Error,
    AlternateExchangeMissing "alternate-exchange-missing" Error,
    PolicyTie "policy-tie" Error,
    WildcardOnDirect "wildcard-on-direct" Warning,
    PolicyShadowed "policy-shadowed" Warning,
    PolicyDisqualified "policy-disqualified" Warning,
    DeadLetterFansOut "dead-letter-fans-out" Warning,
    RetryReachesOthers "retry-reaches-others" Warning,
    DiscardWithoutDlx "discard-without-dlx" Warning,
    HeadersMatchEverything "headers-match-everything" Warning,
    AlternateExchangeLeaks "alternate-exchange-leaks" Warning,
    TransientQueue "transient-queue" Warning,
    SettingIgnored "setting-ignored" Warning,
    NotChecked "not-checked" Warning,
    ExchangeUnbound "exchange-unbound" Note,
    QueueUnbound "queue-unbound" Note,
    RetryUncapped "retry-uncapped" Note,
    PluginNeeded "plugin-needed" Note,
    UnroutableDropped "unroutable-dropped" Error,
    UnroutableReturned "unroutable-returned" Warning,
    UnroutableEarlier "unroutable-earlier" Warning,
    PublishesGoNowhere "publishes-go-nowhere" Warning,
    MessagesInCatchQueue "messages-in-catch-queue" Warning,
    StatisticsUnavailable "statistics-unavailable" Warning,
}

impl Code {
    /// Whether it says that something could not be told, so that a clean result would prove nothing.
    pub fn is_unknown(self) -> bool {
        matches!(self, Code::NotChecked | Code::StatisticsUnavailable)
    }
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        }
    }
}
