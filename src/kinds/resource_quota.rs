//! ResourceQuotas.

use serde_json::{Value, json};

use super::api::{Metadata, api_structs, sorted};
use super::field::{member, merge_patch};
use super::table::kept_in;
use super::{Copier, FieldOf, Place, Repair, Role, Stored, manifest};
use crate::model::{self, Charged, ObjectId, Operator, Requirement, Resources, Sym};

api_structs! {
    struct ResourceQuota {
        metadata: Metadata,
        spec: QuotaSpec,
        status: QuotaStatus,
    }

    struct QuotaSpec {
        hard: Resources,
        scopes: Vec<Sym>,
        scope_selector: ScopeSelector,
    }

    struct ScopeSelector {
        match_expressions: Vec<ScopeTest>,
    }

    struct ScopeTest {
        scope_name: Sym,
        operator: Option<Operator>,
        values: Vec<Sym>,
    }

    struct QuotaStatus {
        used: Resources,
    }
}

impl Stored for ResourceQuota {
    type Name = ObjectId;
    type Model = model::ResourceQuota;
    const ROLE: Role = Role::Configuration;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[
        FieldOf {
            name: "hard",
            show: |quota| json!(quota.hard),
            copy: Copier::ByKey(|to, from, name| to.hard = to.hard.with(name, from.hard.get(name))),
            place: Place::Path(&["spec", "hard"]),
            repair: Repair::Kubectl(|_, hard| merge_patch(&json!({"spec": {"hard": hard}}))),
        },
        member!(
            "scopes",
            scopes,
            Place::Path(&["spec", "scopeSelector", "matchExpressions"]),
            Repair::InManifest,
            |it| manifest::unordered(it.iter().map(scope))
        ),
    ];

    kept_in!(quotas);

    /// The API server enforces `status.hard`, which the quota controller sets to `spec.hard` at once.
    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let of_pods = |all: &Resources| -> Resources {
            all.iter().filter(|(name, _)| Charged::named(name).is_some()).collect()
        };
        let named = self.spec.scopes.into_iter();
        let named =
            named.map(|key| Requirement { key, operator: Operator::Exists, values: Vec::new() });
        let tested =
            self.spec.scope_selector.match_expressions.into_iter().map(|test| Requirement {
                key: test.scope_name,
                operator: test.operator.unwrap_or(Operator::Exists),
                values: sorted(test.values),
            });
        let quota = model::ResourceQuota {
            hard: of_pods(&self.spec.hard),
            scopes: sorted(named.chain(tested)),
            used: of_pods(&self.status.used),
            used_by_others: Resources::default(),
        };
        Ok((self.metadata, Some(quota)))
    }

    fn keep_status(new: &mut Self::Model, old: &Self::Model, is_manifest: bool) {
        if is_manifest {
            new.used =
                if new.scopes == old.scopes { old.used.clone() } else { Resources::default() };
        }
    }
}

fn scope(test: &Requirement) -> Value {
    manifest::object([
        ("scopeName", json!(test.key)),
        ("operator", json!(test.operator)),
        ("values", manifest::names(&test.values)),
    ])
}
