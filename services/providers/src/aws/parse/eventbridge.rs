//! EventBridge's events, and the notices that Auto Scaling sends by itself.

use formats::{Cause, Context, Excerpt, Lenient, Stamp, Verdict};
use model::VmId;
use proto::{Actor, Change, Place, State, StateChanged, Tagged, Terminated, Vm};
use serde_json::Value;

use super::{cloudtrail, instance};
use crate::aws::ids::vm;
use crate::aws::tags::AUTO_SCALING_GROUP;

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
            Some(stamp(record).and_then(|stamp| scaling(detail, stamp, ScalingActivity::Launch, context)))
        }
        "EC2 Instance Terminate Successful" => {
            Some(stamp(record).and_then(|stamp| scaling(detail, stamp, ScalingActivity::Termination, context)))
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

fn emit(record: &Value, subject: VmId, change: Change, context: &mut Context) -> Result<Verdict, Cause> {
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

enum ScalingActivity {
    Launch,
    Termination,
}

fn scaling_notice(notice: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    let activity = match notice.text("Event") {
        "autoscaling:EC2_INSTANCE_LAUNCH" => ScalingActivity::Launch,
        "autoscaling:EC2_INSTANCE_TERMINATE" => ScalingActivity::Termination,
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

fn scaling(detail: &Value, stamp: Stamp, activity: ScalingActivity, context: &mut Context) -> Result<Verdict, Cause> {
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
        (ScalingActivity::Launch, "WarmPool", _) => vec![lifecycle("InService")],
        (ScalingActivity::Termination, _, "WarmPool") => vec![lifecycle("Warmed")],
        (ScalingActivity::Termination, ..) => vec![Change::Terminated(Terminated::default())],
        (ScalingActivity::Launch, _, destination) => {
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
