//! The table of lint codes: the stable name and the severity of each kind of finding.

/// The gravest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// Makes the enum `Code` from a table, with its list of all codes, their names and severities.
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

            /// The gravest that its findings have, unless `--deny` raises it.
            pub fn severity(self) -> Severity {
                match self {
                    $(Code::$variant => Severity::$severity,)*
                }
            }
        }
    };
}

// Users write these names in `--allow` and `--deny`, so a released name never changes. Each code
// also needs an entry in `docs/lint-codes.md`.
codes! {
    ImportRefused            "import-refused"             Error,
    DeclarationRefused       "declaration-refused"        Error,
    BindingTargetMissing     "binding-target-missing"     Error,
    DeclarationConflict      "declaration-conflict"       Error,
    NameUnusable             "name-unusable"              Error,
    DeadLetterLost           "dead-letter-lost"           Error,
    DeadLetterCycle          "dead-letter-cycle"          Error,
    AlternateExchangeMissing "alternate-exchange-missing" Error,
    PolicyTie                "policy-tie"                 Error,
    ExpiresBeforeTtl         "expires-before-ttl"         Error,
    DelayLadderBroken        "delay-ladder-broken"        Error,
    PublishUnroutable        "publish-unroutable"         Error,
    LinkBroken               "link-broken"                Error,
    LinkMessageLost          "link-message-lost"          Error,
    WildcardOnDirect         "wildcard-on-direct"         Warning,
    PolicyShadowed           "policy-shadowed"            Warning,
    PolicyDisqualified       "policy-disqualified"        Warning,
    DeadLetterFansOut        "dead-letter-fans-out"       Warning,
    RetryReachesOthers       "retry-reaches-others"       Warning,
    DeadLetterReachesOthers  "dead-letter-reaches-others" Warning,
    DiscardWithoutDlx        "discard-without-dlx"        Warning,
    HeadersMatchEverything   "headers-match-everything"   Warning,
    AlternateExchangeLeaks   "alternate-exchange-leaks"   Warning,
    AlternateGetsDelayed     "alternate-gets-delayed"     Warning,
    KeysOnFanout             "keys-on-fanout"             Warning,
    TransientQueue           "transient-queue"            Warning,
    TransientExchange        "transient-exchange"         Warning,
    AutoDeleteQueue          "auto-delete-queue"          Warning,
    QueueExpires             "queue-expires"              Warning,
    ArgumentUnknown          "argument-unknown"           Warning,
    DelayLadderTtl           "delay-ladder-ttl"           Warning,
    DelayEndpointUnbound     "delay-endpoint-unbound"     Warning,
    SettingIgnored           "setting-ignored"            Warning,
    KeyRepeated              "key-repeated"               Warning,
    FieldMissing             "field-missing"              Warning,
    VhostUndeclared          "vhost-undeclared"           Warning,
    QueueStarved             "queue-starved"              Warning,
    QueueUnconsumed          "queue-unconsumed"           Warning,
    NeedUnmet                "need-unmet"                 Warning,
    RecordingPartial         "recording-partial"          Warning,
    UserUndeclared           "user-undeclared"            Warning,
    QueueUnreadable          "queue-unreadable"           Warning,
    ExchangeUnwritable       "exchange-unwritable"        Warning,
    LinkMissing              "link-missing"               Warning,
    LinkLoop                 "link-loop"                  Warning,
    LinkDoubles              "link-doubles"               Warning,
    LinkReplayLost           "link-replay-lost"           Warning,
    FederationTypesDiffer    "federation-types-differ"    Warning,
    BindingNeedsLink         "binding-needs-link"         Warning,
    NotChecked               "not-checked"                Warning,
    ExchangeUnbound          "exchange-unbound"           Note,
    QueueUnbound             "queue-unbound"              Note,
    RetryUncapped            "retry-uncapped"             Note,
    ReplayLost               "replay-lost"                Note,
    DeadLetterRetention      "dead-letter-retention"      Note,
    EmptyKeyOnTopic          "empty-key-on-topic"         Note,
    PolicyUnanchored         "policy-unanchored"          Note,
    PluginNeeded             "plugin-needed"              Note,
    SourceAssumed            "source-assumed"             Note,
    DeclaredElsewhere        "declared-elsewhere"         Note,
    LinkUnchecked            "link-unchecked"             Note,
    LinkDeclaresQueue        "link-declares-queue"        Note,
    QueueFederation          "queue-federation"           Note,
    UpstreamUnused           "upstream-unused"            Note,
    UnroutableDropped        "unroutable-dropped"         Error,
    UnroutableReturned       "unroutable-returned"        Warning,
    DirectReplyDropped       "direct-reply-dropped"       Warning,
    UnroutableEarlier        "unroutable-earlier"         Warning,
    PublishesGoNowhere       "publishes-go-nowhere"       Warning,
    MessagesInCatchQueue     "messages-in-catch-queue"    Warning,
    StatisticsUnavailable    "statistics-unavailable"     Warning,
}

impl Code {
    pub fn named(name: &str) -> Option<Code> {
        Code::ALL.iter().copied().find(|code| code.name() == name)
    }

    /// Whether it says that something could not be told. A result with such a finding is no pass.
    pub fn is_unknown(self) -> bool {
        matches!(
            self,
            Code::NotChecked | Code::RecordingPartial | Code::StatisticsUnavailable
        )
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
