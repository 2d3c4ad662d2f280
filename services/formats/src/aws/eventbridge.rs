//! EventBridge's events, and the notices that Auto Scaling sends by itself.

use proto::{Actor, Change, Place, State, StateChanged, Tagged, Terminated, Vm};
use serde_json::Value;

use super::tags::AUTO_SCALING_GROUP;
use super::{cloudtrail, instance, vm};
use crate::Cause;
use crate::context::{Context, Stamp, Verdict};
use crate::excerpt::Excerpt;
use crate::lenient::Lenient;

const SCALING_EVIDENCE: &[&str] =
    &["EC2InstanceId", "AutoScalingGroupName", "ActivityId", "Cause", "StartTime", "EndTime", "Origin", "Destination"];

pub fn read(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    if record.text("Event").starts_with("autoscaling:") {
        return Some(scaling_notice(record, context));
    }
    let detail = record.at("detail");
    match record.get("detail-type")?.as_str()? {
        kind if kind.ends_with("via CloudTrail") => cloudtrail::read(detail, &record.scalar("account"), context)
            .or_else(|| Some(Err(record.unexpected("detail", "a CloudTrail record")))),
        "EC2 Instance State-change Notification" => Some(state_change(record, context)),
        "Tag Change on Resource" if (detail.text("service"), detail.text("resource-type")) == ("ec2", "instance") => {
            Some(tag_change(record, context))
        }
        "EC2 Instance Launch Successful" => {
            Some(stamp(record).and_then(|stamp| scaling(detail, stamp, Activity::Launch, context)))
        }
        "EC2 Instance Terminate Successful" => {
            Some(stamp(record).and_then(|stamp| scaling(detail, stamp, Activity::Termination, context)))
        }
        // A warning of an interruption is not one, and an instance that waits at a hook is still there.
        _ => Some(Ok(Verdict::Unrelated)),
    }
}

fn stamp(record: &Value) -> Result<Stamp, Cause> {
    let place =
        Place { account: record.scalar("account"), region: record.text("region").into(), network: String::new() };
    let at = Some(record.required_time("time")?);
    Ok(Stamp { source: "eventbridge", id: record.text("id").into(), at, place: Some(place), ..Stamp::default() })
}

fn emit(record: &Value, subject: ledger::Subject, change: Change, context: &mut Context) -> Result<Verdict, Cause> {
    let excerpt = Excerpt::of(record, &["id", "detail-type", "account", "region", "time", "resources", "detail"]);
    context.emit(stamp(record)?.event(subject, change), &excerpt);
    Ok(Verdict::Used)
}

fn state_change(record: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    let subject = vm(record.text("detail.instance-id"))
        .ok_or_else(|| record.unexpected("detail.instance-id", "an instance id"))?;
    let change = match instance::state(record.at("detail.state")) {
        State::Unspecified => return Err(record.unexpected("detail.state", "a state such as `running`")),
        State::Terminated => Change::Terminated(Terminated::default()),
        state => Change::StateChanged(StateChanged { state: state.into(), ..StateChanged::default() }),
    };
    emit(record, subject, change, context)
}

fn tag_change(record: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    let subject = record.list("resources").iter().find_map(|arn| vm(arn.text("").rsplit('/').next()?));
    let subject = subject.ok_or_else(|| record.unexpected("resources", "an instance's ARN"))?;
    emit(record, subject, Change::Tagged(Tagged { tags: record.map("detail.tags"), whole: true }), context)
}

enum Activity {
    Launch,
    Termination,
}

fn scaling_notice(notice: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    let activity = match notice.text("Event") {
        "autoscaling:EC2_INSTANCE_LAUNCH" => Activity::Launch,
        "autoscaling:EC2_INSTANCE_TERMINATE" => Activity::Termination,
        _ => return Ok(Verdict::Unrelated),
    };
    let region = notice.text("AutoScalingGroupARN").split(':').nth(3).unwrap_or_default().into();
    let place = Place { account: notice.scalar("AccountId"), region, network: String::new() };
    scaling(
        notice,
        Stamp { at: Some(notice.required_time("Time")?), place: Some(place), ..Stamp::default() },
        activity,
        context,
    )
}

fn scaling(detail: &Value, stamp: Stamp, activity: Activity, context: &mut Context) -> Result<Verdict, Cause> {
    let subject =
        vm(detail.text("EC2InstanceId")).ok_or_else(|| detail.unexpected("EC2InstanceId", "an instance id"))?;
    let service = "autoscaling.amazonaws.com";
    let actor = Actor { principal: service.into(), user_agent: String::new(), invoked_by: service.into() };
    // Both routes name the activity, so they give one event.
    let stamp = Stamp { source: "autoscaling", id: detail.text("ActivityId").into(), actor: Some(actor), ..stamp };
    let lifecycle =
        |word: &str| Change::StateChanged(StateChanged { lifecycle: word.into(), ..StateChanged::default() });

    // A move into or out of a warm pool is announced as a launch or a termination.
    let changes = match (activity, detail.text("Origin"), detail.text("Destination")) {
        (Activity::Launch, "WarmPool", _) => vec![lifecycle("InService")],
        (Activity::Termination, _, "WarmPool") => vec![lifecycle("Warmed")],
        (Activity::Termination, ..) => vec![Change::Terminated(Terminated::default())],
        (Activity::Launch, _, destination) => {
            let tags = [(AUTO_SCALING_GROUP.into(), detail.text("AutoScalingGroupName").into())].into();
            let launch = Change::Allocated(
                Vm { tags, launched_at: detail.time("StartTime").map(Into::into), ..Vm::default() }.into(),
            );
            match destination {
                "WarmPool" => vec![launch, lifecycle("Warmed")],
                "AutoScalingGroup" => vec![launch, lifecycle("InService")],
                _ => vec![launch],
            }
        }
    };
    for change in changes {
        context.emit(stamp.event(subject.clone(), change), &Excerpt::of(detail, SCALING_EVIDENCE));
    }
    Ok(Verdict::Used)
}
