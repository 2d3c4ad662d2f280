//! Makes `Kind` and `FindingCause` of the list of rules, so that a rule is registered in one line.

/// Each line names a rule's module, and the type in it that its findings' causes have. The module also has a `RULE` and a `check`.
macro_rules! register {
    ($($name:ident in $module:ident,)*) => {
        /// A kind of finding. It is written as its rule's name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind {
            $($name,)*
        }

        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        pub enum FindingCause {
            $($name(Box<$module::$name>),)*
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub fn rule(self) -> &'static Rule {
                match self {
                    $(Self::$name => &$module::RULE,)*
                }
            }

            /// When the rule's condition holds. Nothing, if the facts are not of the sort that it is about.
            pub fn check(self, facts: AnyFacts, grace: &model::Grace) -> model::Segments<Condition<FindingCause>> {
                match self {
                    $(Self::$name => rule::apply($module::check, facts, grace, FindingCause::$name),)*
                }
            }
        }

        impl FindingCause {
            pub fn kind(&self) -> Kind {
                match self {
                    $(Self::$name(_) => Kind::$name,)*
                }
            }
        }
    };
}
