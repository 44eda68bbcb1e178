//! Where Terraform's addresses stand in a stack. Adoption and the HCL front end both go by this.

use std::sync::Arc;

use plumb_core::{
    Goal, Kind, PROVIDER_TYPE_PREFIX, PackageSpec, Placement, Resource, Role, STACK_TYPE, Text, Urn,
};

use crate::{Address, ModulePath, ProviderAddress, token};

/// The type of the component that stands for a module instance.
pub const MODULE_TYPE: &str = "terraform:index:Module";

/// Gives each address its URN. An entry's name is its address, and its parent is its module.
#[derive(Clone, Debug)]
pub struct Layout {
    root: Urn,
}

impl Layout {
    /// For a configuration that is a whole stack.
    pub fn of_stack(stack: &str, project: &str) -> Self {
        Self { root: Urn::root(stack, project) }
    }

    /// For a root module that is one call and nothing else. A program's component stands for both.
    pub fn of_component(component: Urn) -> Self {
        Self { root: component }
    }

    /// The entry that stands for the root module.
    pub fn root(&self) -> &Urn {
        &self.root
    }

    pub fn root_goal(&self) -> Goal {
        Goal { placement: Some(scaffolding("")), ..Goal::new(Kind::Component, STACK_TYPE, self.root.name()) }
    }

    pub fn module_urn(&self, path: &ModulePath) -> Urn {
        let is_the_call = path.0.len() == 1 && !self.root.is_root();
        if path.is_root() || is_the_call { self.root.clone() } else { self.urn(&self.module_goal(path)) }
    }

    /// The component for a module instance other than the root.
    pub fn module_goal(&self, path: &ModulePath) -> Goal {
        let address = path.to_string();
        Goal {
            parent: Some(self.module_urn(&path.parent().unwrap_or_default())),
            placement: Some(scaffolding(&address)),
            ..Goal::new(Kind::Component, MODULE_TYPE, address)
        }
    }

    /// The entry for a provider configuration, with no settings and no version.
    pub fn provider_goal(&self, address: &ProviderAddress) -> Goal {
        let ty = format!("{PROVIDER_TYPE_PREFIX}{}", address.type_name());
        let mut goal = Goal {
            parent: Some(self.root.clone()),
            placement: Some(scaffolding("")),
            ..Goal::new(Kind::Custom, ty, address.portable().to_string())
        };
        goal.provider.package = Some(PackageSpec {
            terraform_source: Some(address.source.clone()),
            ..PackageSpec::named(address.type_name())
        });
        goal
    }

    /// The configuration that a provider's entry stands for. Its source may have the other public host.
    pub fn provider_address(&self, urn: &Urn) -> Option<ProviderAddress> {
        urn.is_provider().then(|| urn.name().parse().ok()).flatten()
    }

    /// The type, name and parent of a resource of the provider at `source`.
    pub fn resource_goal(&self, address: &Address, source: &str) -> Goal {
        let ty = token::token(source, address.mode, &address.ty);
        Goal {
            parent: Some(self.module_urn(&address.module)),
            ..Goal::new(Kind::Custom, ty, address.to_string())
        }
    }

    pub fn urn(&self, goal: &Goal) -> Urn {
        Urn::new(self.root.stack(), self.root.project(), goal.parent.as_ref(), &goal.ty, &goal.name)
    }

    /// The stored form of a goal, with no object behind it.
    pub(crate) fn entry(&self, goal: Goal) -> Resource {
        Resource {
            custom: !matches!(goal.kind, Kind::Component),
            parent: goal.parent.clone(),
            placement: goal.placement.clone(),
            ..Resource::new(self.urn(&goal))
        }
    }
}

/// The address of a stored resource or data source.
pub fn address_of(resource: &Resource) -> Option<Address> {
    resource.address().filter(|_| resource.role() != Role::Scaffolding)?.parse().ok()
}

fn scaffolding(address: &str) -> Arc<Placement> {
    Arc::new(Placement { address: Text::from(address), role: Role::Scaffolding, ..Placement::default() })
}
