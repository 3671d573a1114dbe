package text

import "github.com/poolweb/poolweb/internal/pool"

var ledgerWords = []entry{
	{pool.LedgerBusy,
		"another process owns the ledger", "Wait for it, or stop `poolweb serve`, and try again.",
		"账本正被另一个进程占用", "请等待，或停止 `poolweb serve` 后重试。"},
	{pool.LedgerFailed,
		"the ledger {path} failed: {detail}", "Check that its disk is writable and not full, then try again; if it is damaged, run `pool admin restore`.",
		"账本 {path} 出错：{detail}", "请确认其磁盘可写且未满后重试；若已损坏，请运行 `pool admin restore`。"},
	{pool.LedgerElsewhere,
		"the ledger belongs to host {node}", "Run this there, or set POOL_URL and POOL_TOKEN; `pool admin rehome` moves the ledger here.",
		"账本属于主机 {node}", "请在该主机上运行，或设置 POOL_URL 和 POOL_TOKEN；`pool admin rehome` 可将账本迁到本机。"},
	{pool.LedgerMissing,
		"the ledger is not at {path}; it was last in {want}", "Move it there or correct ledger_dir; if it is lost, run `pool admin restore`.",
		"{path} 处没有账本；它上次位于 {want}", "请将其移到该处或更正 ledger_dir；若已丢失，请运行 `pool admin restore`。"},
	{pool.LedgerNewer,
		"the ledger has format {count}, and this poolweb knows only up to {limit}", "Use the newer poolweb; the ledger was not touched.",
		"账本格式为 {count}，而此版本 poolweb 最高只支持 {limit}", "请使用较新的 poolweb；账本未被改动。"},
	{pool.LedgerOlder,
		"the ledger has format {count}, this poolweb needs {limit}, and services are pinned to the older one", "Run `pool admin upgrade --apply`.",
		"账本格式为 {count}，此版本 poolweb 需要 {limit}，而服务固定在旧版本上", "请运行 `pool admin upgrade --apply`。"},
	{pool.BadReport,
		"the Report of job {job} on slot {slot} names no holder of this pool", "Check that no other pool shares this home.",
		"槽位 {slot} 上作业 {job} 的报告不属于本资源池的任何持有作业", "请确认没有其他资源池共用此主目录。"},

	{pool.StaleAgent,
		"the agent of job {job} on slot {slot} has been silent for {duration}", "Its GPUs read unknown, and its work is left alone. Check the job with `squeue -j {job}`, and that its nodes can write to the home.",
		"槽位 {slot} 上作业 {job} 的代理已沉默 {duration}", "其 GPU 显示为未知，任务不受干预。请用 `squeue -j {job}` 检查作业，并确认其节点能写入主目录。"},
	{pool.StaleCollector,
		"no collector pass has run for {duration}, so nothing expires and no dead chain is recovered", "Start `poolweb serve` or the `poolweb collect` timer; `pool doctor` checks them.",
		"采集器已有 {duration} 未运行，租约不会到期，中断的链也不会恢复", "请启动 `poolweb serve` 或 `poolweb collect` 定时器；`pool doctor` 可检查它们。"},
	{pool.NodeUnread,
		"the GPUs of {node} on slot {slot} have not been read for {duration}", "They read unknown and take no lease. If it lasts, run `pool admin exclude {node}`.",
		"槽位 {slot} 上 {node} 的 GPU 已有 {duration} 未被读取", "它们显示为未知且不接受租约。若持续如此，请运行 `pool admin exclude {node}`。"},
	{pool.AlarmRaised, "alarm: {cause}", "", "告警：{cause}", ""},
	{pool.AlarmCleared, "cleared: {cause}", "", "已解除：{cause}", ""},
}
