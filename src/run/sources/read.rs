//! Reads each source once, however often it is named.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::{fmt, io};

use itertools::Itertools;
use rayon::prelude::*;

use super::{SideRequest, change, not_judged};
use crate::collect::scheduler::Evidence;
use crate::collect::{self, Collection, STDIN};
use crate::model::{Catalogue, Sym};
use crate::normalize::{Side, custom};
use crate::policy::Policy;
use crate::run::Error;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// With a context, or the current one.
    Live(Option<String>),
    Stdin,
    Path(PathBuf),
}

#[derive(Clone)]
pub struct Reader {
    read: Vec<Read>,
    default_namespace: Sym,
    pub(super) catalogue: Option<Arc<Catalogue>>,
    /// The files of a change, which are rendered once the cluster is known.
    pub(super) checkouts: Option<Arc<crate::render::Checkouts>>,
}

#[derive(Clone)]
struct Read {
    source: Source,
    /// How many more times it is wanted. The last use takes it, and earlier ones copy.
    uses: usize,
    collection: Collection,
}

impl Reader {
    /// Files come first, so that a slip in a name is reported before a cluster is read.
    pub fn open<'a>(
        wanted: impl Iterator<Item = &'a Source> + Clone,
        default_namespace: Sym,
        read_live: impl Fn(Option<&str>) -> Result<Collection, Error>,
    ) -> Result<Self, Error> {
        let sources = wanted.clone().unique().collect_vec();
        let read_file = |source: &&Source| source.read_locally(default_namespace);
        let files: Vec<_> = sources.par_iter().map(read_file).collect();
        let (files, errors): (Vec<_>, Vec<_>) = files.into_iter().partition_result();
        if !errors.is_empty() {
            return Err(errors.iter().join("\n").into());
        }
        let mut read = Vec::new();
        for (source, file) in sources.into_iter().zip(files) {
            let collection = if let Source::Live(context) = source {
                read_live(context.as_deref())?
            } else {
                file
            };
            let uses = wanted.clone().filter(|other| *other == source).count();
            read.push(Read { source: source.clone(), uses, collection });
        }
        Ok(Self { read, default_namespace, catalogue: None, checkouts: None })
    }

    /// A copy in which one source holds something else.
    pub fn with(&self, source: &Source, collection: &Collection) -> Self {
        let mut copy = self.clone();
        let read = copy.read.iter_mut().find(|read| read.source == *source);
        read.expect("every source was named when the reader was opened").collection =
            collection.clone();
        copy
    }

    /// Gives each source the objects that operators will make of its manifests.
    pub fn add_made_objects(&mut self, policy: &Policy) -> Result<(), Error> {
        for read in &mut self.read {
            custom::add_made_objects(&mut read.collection, policy)?;
        }
        Ok(())
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        self.read.iter_mut().flat_map(|read| read.collection.warnings.drain(..)).collect()
    }

    pub fn take(&mut self, source: &Source) -> Collection {
        let read = self.read.iter_mut().find(|read| read.source == *source);
        let read = read.expect("every source was named when the reader was opened");
        read.uses -= 1;
        if read.uses == 0 { std::mem::take(&mut read.collection) } else { read.collection.clone() }
    }

    pub fn take_all(&mut self, sources: &[Source]) -> Vec<Collection> {
        sources.iter().map(|source| self.take(source)).collect()
    }

    pub fn side_of(
        &self,
        mut sources: Vec<Collection>,
        request: &SideRequest,
    ) -> Result<Side, Error> {
        change::refuse_plans(&sources)?;
        require_one_cluster(&sources)?;
        let scheduler = request.scheduler_config.as_deref();
        let scheduler = scheduler.map(|path| self.scheduler_config(path)).transpose()?;
        not_judged::weigh_side(&mut sources);
        Ok(Side::new(sources).stating(request.version, scheduler))
    }

    fn scheduler_config(&self, path: &Path) -> Result<Evidence, Error> {
        let source = if path == "-" { Source::Stdin } else { Source::Path(path.to_owned()) };
        let evidence = source.read_locally(self.default_namespace)?.scheduler;
        if evidence.documents.is_empty() {
            return Err(format!("{source}: there is no KubeSchedulerConfiguration in it").into());
        }
        Ok(evidence)
    }
}

fn require_one_cluster(sources: &[Collection]) -> Result<(), Error> {
    let mut uids = sources.iter().flat_map(|it| it.cluster_uids().map(|uid| (uid, &it.name)));
    let Some((own, first)) = uids.next() else { return Ok(()) };
    let Some((_, other)) = uids.find(|(uid, _)| *uid != own) else { return Ok(()) };
    let cause = Collection::OF_ANOTHER_CLUSTER;
    Err(format!("{other} cannot be laid over {first}, which {cause}").into())
}

/// A baseline inside the audited folder would be read as part of it, and stand in for what is gone.
pub fn require_apart(baseline: &[Source], current: &[Source]) -> Result<(), Error> {
    let real = |source: &Source| match source {
        Source::Path(path) => path.canonicalize().ok(),
        _ => None,
    };
    let only_current = current.iter().filter(|source| !baseline.contains(source));
    let only_baseline = baseline.iter().filter(|source| !current.contains(source));
    for (inner, outer) in only_baseline.cartesian_product(only_current) {
        let Some((inner_path, outer_path)) = real(inner).zip(real(outer)) else { continue };
        let Ok(within) = inner_path.strip_prefix(outer_path) else { continue };
        let is_hidden = within.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
        if !within.as_os_str().is_empty() && !is_hidden {
            let cause = format!("it lies inside {outer}, and would be read as part of that");
            return Err(
                format!("{inner} cannot be the baseline: {cause}; keep it elsewhere").into()
            );
        }
    }
    Ok(())
}

impl Source {
    /// Nothing yet for a live cluster.
    fn read_locally(&self, default_namespace: Sym) -> Result<Collection, collect::Error> {
        match self {
            Self::Live(_) => Ok(Collection::default()),
            Self::Stdin => collect::read_bytes(STDIN, io::stdin(), default_namespace),
            Self::Path(path) => collect::read_path(path, default_namespace),
        }
    }

    /// For `-f`, where `live` is only a file's name.
    pub fn local(text: &str) -> Result<Self, String> {
        match text {
            "" => Err("it is empty; is a variable not set?".to_owned()),
            "-" => Ok(Self::Stdin),
            _ => Ok(Self::Path(text.into())),
        }
    }
}

impl FromStr for Source {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.strip_prefix("live:") {
            Some("") => Err("write live, or live:CONTEXT".to_owned()),
            Some(context) => Ok(Self::Live(Some(context.to_owned()))),
            None if text == "live" => Ok(Self::Live(None)),
            None => Self::local(text),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Live(None) => f.write_str("live"),
            Self::Live(Some(context)) => write!(f, "live:{context}"),
            Self::Stdin => f.write_str(STDIN),
            Self::Path(path) => path.display().fmt(f),
        }
    }
}
