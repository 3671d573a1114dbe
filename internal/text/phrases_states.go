package text

// The names of states, roles and types. In English they are shown as the CLI and the API give them.
var statePhrases = []translation{
	{"queued", "排队中"}, {"starting", "启动中"}, {"running", "运行中"}, {"draining", "排空中"},
	{"waiting", "等待交接"}, {"held", "保留中"}, {"done", "已完成"}, {"failed", "失败"},
	{"released", "已释放"}, {"stopped", "已停止"}, {"expired", "已到期"}, {"cancelled", "已取消"},

	{"EMPTY", "空置"}, {"PENDING", "排队中"}, {"ACTIVE", "正常"}, {"MIGRATING", "迁移中"},
	{"GAP", "空档"}, {"RELEASED", "已归还"}, {"PAUSED", "已暂停"}, {"UNKNOWN", "未知"},

	{"RUNNING", "运行中"}, {"COMPLETING", "收尾中"}, {"COMPLETED", "已完成"}, {"CANCELLED", "已取消"},
	{"FAILED", "失败"}, {"TIMEOUT", "超时"}, {"NODE_FAIL", "节点故障"}, {"PREEMPTED", "被抢占"},
	{"BOOT_FAIL", "节点启动失败"}, {"DEADLINE", "超过截止时间"}, {"OUT_OF_MEMORY", "内存不足"}, {"GONE", "已清除"},

	{"work", "工作"}, {"warm", "保温"}, {"spare", "空余"}, {"standby", "待命"}, {"unknown", "未知"}, {"idle", "闲置"},

	{"viewer", "查看者"}, {"owner", "所有者"}, {"operator", "运维人员"},

	{"training", "训练"}, {"development", "开发"}, {"inference", "推理"},

	{"steady", "稳定"}, {"occupied", "仍被占用"},
}
