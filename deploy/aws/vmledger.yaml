AWSTemplateFormatVersion: "2010-09-09"
Description: >-
  A queue of this region's events about instances and their resources, and a role with which vmledger reads that queue
  and lists them.
  Given a webhook's URL, SNS sends the events there, and the queue gets those that it gives up on.
  The events of API calls need an active CloudTrail trail.

Parameters:
  TrustedPrincipal:
    Type: String
    Description: The ARN of the role or user that vmledger runs as
    AllowedPattern: "arn:[a-z-]+:iam::[0-9]{12}:.+"
  WebhookUrl:
    Type: String
    Description: If SNS is to push the events, the URL that ends in /v1/webhooks/sns
    AllowedPattern: "(https://.+)?"
    Default: ""

Conditions:
  HasWebhook: !Not [!Equals [!Ref WebhookUrl, ""]]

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
          - source: [aws.ec2, aws.autoscaling, aws.eks, aws.elasticloadbalancing]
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
                - CreateVolume
                - AttachVolume
                - DetachVolume
                - DeleteVolume
                - CreateNetworkInterface
                - AttachNetworkInterface
                - DeleteNetworkInterface
                - AllocateAddress
                - AssociateAddress
                - ReleaseAddress
                - CreateLoadBalancer
                - DeleteLoadBalancer
          - source: [aws.ec2, aws.autoscaling]
            detail-type:
              - EC2 Instance State-change Notification
              - EC2 Instance Launch Successful
              - EC2 Instance Terminate Successful
      Targets:
        - !If
          - HasWebhook
          - { Id: topic, Arn: !Ref Topic }
          - { Id: queue, Arn: !GetAtt Queue.Arn }

  Topic:
    Type: AWS::SNS::Topic
    Condition: HasWebhook
    Properties:
      TopicName: !Ref AWS::StackName

  TopicPolicy:
    Type: AWS::SNS::TopicPolicy
    Condition: HasWebhook
    Properties:
      Topics: [!Ref Topic]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: events.amazonaws.com }
            Action: sns:Publish
            Resource: !Ref Topic

  Subscription:
    Type: AWS::SNS::Subscription
    Condition: HasWebhook
    Properties:
      TopicArn: !Ref Topic
      Protocol: https
      Endpoint: !Ref WebhookUrl
      # By default SNS gives up after three tries in a minute. This is 50 minutes, where an hour is the most it allows.
      DeliveryPolicy:
        healthyRetryPolicy:
          { numRetries: 50, minDelayTarget: 60, maxDelayTarget: 60, numMaxDelayRetries: 50, backoffFunction: linear }
      # What it then gives up on goes to the queue, which vmledger reads once it is back.
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt Queue.Arn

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
          - Effect: Allow
            Principal: { Service: sns.amazonaws.com }
            Action: sqs:SendMessage
            Resource: !GetAtt Queue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn: !Sub "arn:${AWS::Partition}:sns:${AWS::Region}:${AWS::AccountId}:${AWS::StackName}"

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
                Action:
                  - ec2:DescribeInstances
                  - ec2:DescribeRegions
                  - autoscaling:DescribeAutoScalingInstances
                  - eks:ListClusters
                  - cloudtrail:LookupEvents
                  - ec2:DescribeVolumes
                  - ec2:DescribeAddresses
                  - ec2:DescribeNetworkInterfaces
                  - elasticloadbalancing:DescribeLoadBalancers
                  - elasticloadbalancing:DescribeTags
                  - elasticloadbalancing:DescribeTargetGroups
                  - elasticloadbalancing:DescribeTargetHealth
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
