"load-balancer:member_and_owner": "role:member and rule:load-balancer:owner"
