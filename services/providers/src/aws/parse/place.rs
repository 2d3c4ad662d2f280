//! Which account and region a listing is of, by its records and by the user's word.

use formats::{Cause, Context, Lenient, Verdict};
use proto::Place;
use serde_json::Value;

use crate::aws::ids::{self, NAME};

/// Fails if the record says otherwise than the user.
pub fn settle(found: Place, context: &Context) -> Result<Place, Cause> {
    let Some(declared) = declared(context)? else { return Ok(found) };
    let contradicts = |found: &str, declared: &str| !found.is_empty() && found != declared;
    if contradicts(&found.account, &declared.account) || contradicts(&found.region, &declared.region) {
        return Err(Cause::OtherScope {
            found: format!("{}/{}", found.account, found.region),
            declared: scope(&declared),
        });
    }
    Ok(Place { network: found.network, ..declared })
}

/// It is only the provider's prefix, if the account or the region is unknown.
pub fn scope(Place { account, region, .. }: &Place) -> String {
    if account.is_empty() || region.is_empty() { format!("{NAME}:") } else { ids::scope(account, region) }
}

/// Ends a page of a list of this kind.
pub fn end_page(envelope: &Value, kind: &str, context: &mut Context) -> Result<Verdict, Cause> {
    context.draft.end_page(kind, !envelope.first_text(&["nextToken", "NextMarker"]).is_empty());
    context.draft.needs = Some("--scope aws:ACCOUNT/REGION");
    if let Some(place) = declared(context)? {
        context.draft.members(&scope(&place), kind);
    }
    // An SDK's answer keeps the response's headers.
    if let Ok(date) = chrono::DateTime::parse_from_rfc2822(envelope.text("ResponseMetadata.HTTPHeaders.date")) {
        context.draft.captured.get_or_insert((date.to_utc().into(), "the date of the response"));
    }
    Ok(Verdict::Envelope)
}

pub fn declared(context: &Context) -> Result<Option<Place>, Cause> {
    let Some(declared) = context.options.loose_scope_in(NAME) else { return Ok(None) };
    match declared.split_once('/') {
        Some((account, region)) if !account.is_empty() && !region.is_empty() => {
            Ok(Some(Place { account: account.into(), region: region.into(), network: String::new() }))
        }
        _ => Err(Cause::Field { field: "--scope", found: format!("{declared:?}"), expected: "aws:ACCOUNT/REGION" }),
    }
}
