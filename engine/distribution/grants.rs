//! What a pack may do, in a form that two versions can be compared by.

use indexmap::IndexSet;

use crate::{Pack, text};

/// One phrase for each grant, as the rest of a sentence that starts with "It may".
///
/// A grant also widens when the default of a parameter in it changes, or when its programs are
/// sought in a new place, so the phrases say those too.
pub(crate) fn of(pack: &Pack) -> IndexSet<String> {
    let manifest = &pack.manifest;
    let folders = manifest.tools.folders.iter().map(|folder| format!("look for its programs in {folder}"));
    let pod = manifest.tools.kubernetes.iter().map(|tools| {
        let container = tools.container.as_ref().map(|name| format!(", container {name}")).unwrap_or_default();
        format!("run its programs in the Kubernetes pod {}/{}{container}", tools.namespace, tools.pod)
    });
    let with_defaults = |phrase: String| {
        let used = manifest.params.iter().filter(|(name, _)| phrase.contains(&format!("${{param.{name}}}")));
        let defaults: String = used
            .filter_map(|(name, param)| Some(format!(" ({name} is {} unless it is set)", param.default.as_ref()?)))
            .collect();
        text::one_line(&format!("{phrase}{defaults}"))
    };
    manifest.capabilities.in_words().into_iter().chain(folders).chain(pod).map(with_defaults).collect()
}
