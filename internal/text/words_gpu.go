package text

import "github.com/poolweb/poolweb/internal/pool"

var gpuWords = []entry{
	{pool.GPULost,
		"{gpu} on {node} is lost: the driver cannot reach it", "It takes no new lease. Tell the site, and run `pool admin exclude {node}` to keep the node out of future holders.",
		"{node} 上的 {gpu} 已丢失：驱动无法访问它", "它不会再分配给新租约。请告知站点管理员，并运行 `pool admin exclude {node}`，使以后的占位作业避开该节点。"},
	{pool.GPUFatalXID,
		"{gpu} on {node} reported the fatal XID {count}", "It takes no new lease, and needs a reset by the site. Run `pool admin exclude {node}` to keep the node out of future holders.",
		"{node} 上的 {gpu} 报告了致命错误 XID {count}", "它不会再分配给新租约，需由站点管理员重置。请运行 `pool admin exclude {node}`，使以后的占位作业避开该节点。"},
	{pool.GPUStrayProcess,
		"process {count} uses {gpu} on {node} without its lease", "Look at it with `ps -fp {count}` on {node}; end it if it is yours, else tell the site. The GPU takes new leases once it is gone.",
		"进程 {count} 未持有租约却在使用 {node} 上的 {gpu}", "请在 {node} 上用 `ps -fp {count}` 查看；若是你的进程请结束它，否则请告知站点管理员。该进程退出后，此 GPU 即可再分配。"},
	{pool.GPUMemoryHeld,
		"{gpu} on {node} has no lease, yet {count} MB of its memory are in use", "Run nvidia-smi on {node} to see what holds it. The GPU takes new leases once less than {limit} MB are in use.",
		"{node} 上的 {gpu} 没有租约，却有 {count} MB 显存被占用", "请在 {node} 上运行 nvidia-smi 查看占用者。占用低于 {limit} MB 后，此 GPU 即可再分配。"},
	{pool.GPUMemoryUnknown,
		"the driver does not say how much memory of {gpu} on {node} is in use", "It takes no new lease until that is known. Run `poolweb gpus` on {node}, and tell the site if it persists.",
		"驱动未报告 {node} 上 {gpu} 的显存用量", "在用量可知之前，它不会分配给新租约。请在 {node} 上运行 `poolweb gpus`；若持续如此，请告知站点管理员。"},
	{pool.GPUPartitioned,
		"{gpu} on {node} is partitioned (MIG), and the pool leases only whole GPUs", "Narrow the slot with gpu_type or constraint, or run `pool admin exclude {node}`.",
		"{node} 上的 {gpu} 已被切分（MIG），而资源池只出租整块 GPU", "请用 gpu_type 或 constraint 限定槽位，或运行 `pool admin exclude {node}`。"},
}
