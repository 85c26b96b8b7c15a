//! Clusters that change, audited from outside: what must be found, and what must pass in silence.

mod baselines;
mod check;
mod churn;
mod down;
mod dump;
mod fleet;
mod identity;
mod incidents;
mod outages;
mod pools;
mod properties;
mod provider;
mod render;
mod rules;
mod teams;
mod what_if;
mod world;
