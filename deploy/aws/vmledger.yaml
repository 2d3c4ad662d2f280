AWSTemplateFormatVersion: "2010-09-09"
Description: >-
  A queue of this region's events about instances, and a role with which vmledger reads that queue and lists the instances.
  The events of API calls need an active CloudTrail trail.

Parameters:
  TrustedPrincipal:
    Type: String
    Description: The ARN of the role or user that vmledger runs as
    AllowedPattern: "arn:[a-z-]+:iam::[0-9]{12}:.+"

Resources:
  Unreadable:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true

  Queue:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600
      VisibilityTimeout: 120
      SqsManagedSseEnabled: true
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt Unreadable.Arn
        # A message also comes again while the log is down.
        maxReceiveCount: 100

  Rule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        $or:
          - source: [aws.ec2, aws.autoscaling, aws.eks]
            detail:
              eventName:
                - RunInstances
                - CreateFleet
                - TerminateInstances
                - StopInstances
                - StartInstances
                - BidEvictedEvent
                - CreateTags
                - DeleteTags
                - EnterStandby
                - ExitStandby
                - DeleteCluster
          - source: [aws.ec2, aws.autoscaling]
            detail-type:
              - EC2 Instance State-change Notification
              - EC2 Instance Launch Successful
              - EC2 Instance Terminate Successful
      Targets:
        - Id: queue
          Arn: !GetAtt Queue.Arn

  QueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Queue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: events.amazonaws.com }
            Action: sqs:SendMessage
            Resource: !GetAtt Queue.Arn
            Condition:
              ArnEquals: { "aws:SourceArn": !GetAtt Rule.Arn }

  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { AWS: !Ref TrustedPrincipal }
            Action: sts:AssumeRole
      Policies:
        - PolicyName: vmledger
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["ec2:DescribeInstances", "autoscaling:DescribeAutoScalingInstances", "cloudtrail:LookupEvents"]
                Resource: "*"
              - Effect: Allow
                Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage"]
                Resource: !GetAtt Queue.Arn

Outputs:
  QueueUrl:
    Description: The `url` of an aws-queue source
    Value: !Ref Queue
  RoleArn:
    Description: Its `role_arn`, and one of an aws source's `role_arns`
    Value: !GetAtt Role.Arn
