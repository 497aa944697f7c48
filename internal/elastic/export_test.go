package elastic

import "time"

func (c *Client) SetShardWaitTimeout(timeout time.Duration) { c.shardWaitTimeout = timeout }
