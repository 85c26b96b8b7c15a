//! Fetches the Events that say why a pod was not created or does not start.

use std::collections::BTreeSet;

use super::http::Api;
use crate::collect::Collection;
use crate::kinds::Event;

/// Each reason's first page is enough to quote from.
const MOST_EVENTS: usize = 500;

/// Asks only for the reasons that some trouble calls for. No verdict depends on an Event, so a role that may not list
/// them loses nothing but the quote.
pub async fn read(api: &Api, into: &mut Collection) {
    let troubles = into.objects.iter().filter_map(|object| object.trouble.as_deref());
    let reasons: BTreeSet<_> = troubles.flat_map(|trouble| trouble.event_reasons()).collect();
    for reason in reasons {
        let path = format!("/api/v1/events?fieldSelector=reason%3D{reason}&limit={MOST_EVENTS}");
        if let Ok(page) = api.get(&path).await {
            into.events.extend(Event::in_page(&page));
        }
    }
}
