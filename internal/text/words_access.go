package text

import "github.com/poolweb/poolweb/internal/pool"

var accessWords = []entry{
	{pool.BadUsage,
		"{detail}", "See `{value} --help`.",
		"{detail}", "请参阅 `{value} --help`。"},
	{pool.Interrupted,
		"interrupted", "What had been accepted goes on; `pool status` shows it.",
		"已中断", "已接受的操作会继续进行；可用 `pool status` 查看。"},
	{pool.ServerUnreachable,
		"no answer from the pool at {value}: {detail}", "Check that `pool serve` runs and that any tunnel is open. A change may have been made; look before you repeat it.",
		"{value} 处的资源池没有响应：{detail}", "请确认 `pool serve` 正在运行且隧道已打开。更改可能已生效，请先查看再重试。"},
	{pool.NotAPool,
		"what answers at {value} is not a pool: {detail}", "Set POOL_URL to the dashboard's address, such as http://127.0.0.1:8794.",
		"{value} 处应答的不是资源池：{detail}", "请将 POOL_URL 设为仪表盘地址，例如 http://127.0.0.1:8794。"},
	{pool.NoRoute,
		"there is nothing at {value} {path}", "The routes are listed in /api/openapi.json. If `pool serve` is older than this command, restart it.",
		"{value} {path} 不存在", "路由列表见 /api/openapi.json。若 `pool serve` 比此命令旧，请重启它。"},
	{pool.BadBody,
		"the body cannot be read: {detail}", "Send one JSON object, as /api/openapi.json describes it.",
		"无法读取请求体：{detail}", "请按 /api/openapi.json 的描述发送一个 JSON 对象。"},
	{pool.BodyTooLarge,
		"the body is larger than {limit} bytes", "Keep large data in files, and send their paths.",
		"请求体超过 {limit} 字节", "请将大数据放在文件中，只发送其路径。"},
	{pool.UnknownField,
		"this operation has no field \"{field}\"", "Its fields are listed in /api/openapi.json.",
		"此操作没有字段“{field}”", "字段列表见 /api/openapi.json。"},
	{pool.ChecksFailed,
		"{count} of the checks failed", "Mend what they name, then run the command again.",
		"{count} 项检查未通过", "请先解决所列问题，再重新运行命令。"},
}
