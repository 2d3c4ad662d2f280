use formats::Options;

pub const NAME: &str = "kubernetes";
/// How the label begins of a cluster that the user has not named.
pub const UNNAMED: &str = "unnamed-";

/// The scope that the user named, since no object says which cluster it was read from.
pub fn named_scope(options: &Options) -> Option<String> {
    options.loose_scope_in(NAME).filter(|scope| !scope.contains('/')).or(options.cluster.as_deref()).map(scope)
}

pub fn scope(label: &str) -> String {
    format!("{NAME}:{label}")
}
