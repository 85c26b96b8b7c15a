//! VolumeAttachments.

use super::api::{Metadata, api_structs};
use super::table::kept_in;
use super::{FieldOf, Role, Stored};
use crate::model::{self, Sym};

api_structs! {
    struct Attachment {
        metadata: Metadata,
        spec: AttachmentSpec,
    }

    struct AttachmentSpec {
        attacher: Sym,
        node_name: Sym,
        source: AttachmentSource,
    }

    struct AttachmentSource {
        persistent_volume_name: Sym,
    }
}

impl Stored for Attachment {
    type Name = Sym;
    type Model = model::Attachment;
    const ROLE: Role = Role::State;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[];

    kept_in!(storage.attachments);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let AttachmentSpec { attacher: driver, node_name: node, source } = self.spec;
        let attachment = model::Attachment { node, driver, volume: source.persistent_volume_name };
        Ok((self.metadata, Some(attachment)))
    }

    fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}
}
