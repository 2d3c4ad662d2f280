<DescribeInstancesResponse><reservationSet><item><ownerId>011122223333</ownerId><instancesSet>
<item><instanceId>i-1</instanceId><placement><availabilityZone>us-west-2a</availabilityZone></placement></item>
</instancesSet></item></reservationSet><nextToken>a&amp;b</nextToken></DescribeInstancesResponse>
